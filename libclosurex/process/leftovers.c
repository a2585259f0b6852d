/* What a run leaves in the file system. Files are not restored, but two things would differ from
 * the fork server's: the next run in place has the same pid, and the same input file. */
#include <sys/socket.h>

#include "libclosurex/core/remote.h"

enum { MOST_NAMES = 8, LONGEST_NAME = 256, PID_FILE_SIZE = 256 };

/* Shared with later runners. */
struct cx_leftovers {
  struct name {
    char text[LONGEST_NAME];
    bool may_be_new, is_log;
  } names[MOST_NAMES]; /* that this run has made, or opened for writing */
  struct {
    pid_t runner;
    char name[LONGEST_NAME];
  } earlier[MOST_NAMES];
  unsigned next_earlier, looks;
};

static struct cx_outcome save(void) {
  cx_state()->leftovers = cx_allocate(sizeof *cx_state()->leftovers, true);
  return cx_need_memory(cx_state()->leftovers);
}

static int open_flags(const struct cx_call *call) {
  return call->number == SYS_openat ? (int)call->arg[2]
         : call->number == SYS_open ? (int)call->arg[1]
                                    : O_CREAT;
}

static bool binds_to_no_path(const struct cx_call *call) {
  int domain = AF_UNIX;
  if (call->number == SYS_bind && !call->reported)
    cx_sys(getsockopt, call->arg[0], SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
  return domain != AF_UNIX;
}

static void note_name(const struct cx_call *call) {
  struct name *names = cx_state()->leftovers->names;
  struct name name = {.may_be_new = open_flags(call) & O_CREAT,
                      .is_log = open_flags(call) & O_APPEND};
  if (binds_to_no_path(call)) return;
  bool is_known =
      cx_peek_path(call, name.text, sizeof name.text) &&
      (*name.text == '/' || (call->caller != CX_DESCENDANT && !cx_noted(CX_NOTE_FOLDER)));
  if (cx_belongs_to_system(name.text)) cx_state()->shared->has_changed_system = true;
  if (name.is_log && !name.may_be_new) return;
  for (unsigned i = 0; is_known && i < CX_MIN(cx_notes()->names, (unsigned)MOST_NAMES); i++)
    if (cx_common(&names[i], &name, sizeof name) == sizeof name) return;
  unsigned place = is_known ? cx_notes()->names++ : MOST_NAMES;
  if (place < MOST_NAMES)
    cx_copy(&names[place], &name, sizeof name);
  else
    cx_note(CX_NOTE_OTHER_NAME);
}

static bool learns_pid(const struct cx_call *call) {
  if (call->caller == CX_DESCENDANT) return call->number == SYS_getppid;
  return call->number == SYS_getpid ||
         (call->number == SYS_gettid && call->caller == CX_MAIN_THREAD);
}

/* Bytes past a file's end can be written through a shared mapping, and stay in its last page. */
static bool marks_file(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  if (call->number != SYS_mmap) return call->effects & CX_MARKS_FILE;
  return arg[3] & MAP_SHARED && !(arg[3] & MAP_ANONYMOUS) &&
         (call->reported || (cx_sys(fcntl, arg[4], F_GETFL) & O_ACCMODE) == O_RDWR);
}

static struct cx_verdict on_call(const struct cx_call *call) {
  if (call->effects & CX_NAMES_FILE) note_name(call);
  if (learns_pid(call)) cx_note(CX_NOTE_PID);
  if (marks_file(call)) cx_state()->shared->has_marked_files = true;
  return CX_PASSED;
}

/* A name that a runner with another pid has left too does not follow from the pid. */
static bool is_fixed_name(const char *name) {
  struct cx_leftovers *all = cx_state()->leftovers;
  for (size_t i = 0; i < MOST_NAMES; i++)
    if (all->earlier[i].runner != cx_runner() && cx_equal(all->earlier[i].name, name)) return true;
  unsigned place = all->next_earlier++ % MOST_NAMES;
  all->earlier[place].runner = cx_runner();
  cx_format(all->earlier[place].name, "%s", name);
  return false;
}

static bool spells_pid(const char *text) {
  char decimal[16];
  cx_format(decimal, "%d", cx_runner());
  return cx_find(text, decimal);
}

static bool holds_pid(const char *name) {
  char text[PID_FILE_SIZE];
  pid_t pid = cx_runner();
  long size = cx_read_file(name, text, sizeof text);
  return size < (long)sizeof text - 1 &&
         (size < 0 || spells_pid(text) ||
          (size >= (long)sizeof pid && cx_common(text, &pid, sizeof pid) == sizeof pid));
}

/* For the advice to roll files back. Looking after a few runs is enough. */
static void look_for_left_files(void) {
  enum { OFTEN = 64 };
  struct cx_counters *counters = &cx_state()->shared->counters;
  if (!cx_notes()->names || cx_state()->rollback ||
      (cx_state()->leftovers->looks++ > OFTEN && cx_state()->leftovers->looks % OFTEN))
    return;
  for (unsigned i = 0; i < CX_MIN(cx_notes()->names, (unsigned)MOST_NAMES); i++) {
    const char *name = cx_state()->leftovers->names[i].text;
    struct stat info = {0};
    size_t place = 0, last = CX_COUNT(counters->left_files) - 1;
    if (cx_sys(lstat, name, &info) < 0 || S_ISCHR(info.st_mode) || cx_after(name, "/proc/") ||
        (cx_after(name, "/dev/") && !cx_after(name, "/dev/shm/")))
      continue;
    while (place < last && counters->left_files[place][0] &&
           !cx_equal(counters->left_files[place], name))
      place++;
    if (!counters->left_files[place][0]) cx_format(counters->left_files[place], "%s", name);
  }
}

static struct cx_outcome restore(void) {
  look_for_left_files();
  bool knows_pid = cx_noted(CX_NOTE_PID) || cx_state()->is_personal;
  bool may_meet_pid = knows_pid && cx_noted(CX_NOTE_OTHER_NAME);
  for (unsigned i = 0; i < CX_MIN(cx_notes()->names, (unsigned)MOST_NAMES); i++) {
    const struct name *used = &cx_state()->leftovers->names[i];
    const char *name = used->text;
    struct stat info = {0};
    if (!knows_pid && !spells_pid(name)) continue; /* it may have learnt that unseen, in /proc */
    if (*name != '/' && cx_noted(CX_NOTE_FOLDER))
      may_meet_pid = true;
    else if (cx_sys(lstat, name, &info) != -ENOENT && !S_ISCHR(info.st_mode) &&
             !cx_after(name, "/dev/std"))
      may_meet_pid |= (used->may_be_new && !is_fixed_name(name)) || S_ISLNK(info.st_mode) ||
                      (S_ISREG(info.st_mode) && !used->is_log && holds_pid(name));
  }
  return may_meet_pid ? cx_must_replace(CX_CAUSE_PID_IN_FILE) : CX_OK;
}

#define EFFECTS (CX_READS_PID | CX_NAMES_FILE | CX_MARKS_FILE | CX_MAPS)
const struct cx_kind cx_leftovers_kind = {
    EFFECTS, EFFECTS, on_call, save, .restore = restore, .recover = look_for_left_files};
