/* The process's attributes: working folder, umask, resource limits, name and the like. */
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/core/threads.h"

enum { SCHEDULING_SIZE = 56 }; /* of struct sched_attr, whose header clashes with libc's */

struct cx_attributes {
  long folder, umask, dumpable, group, session;
  int death_signal;
  char name[16];
  uint64_t cpus[128];
  char scheduling[SCHEDULING_SIZE];
  struct rlimit limits[RLIM_NLIMITS];
  const struct robust_list_head *robust_mutexes;
  bool has_spare_register;
  uintptr_t spare_register;
};

static struct cx_outcome save(void) {
  struct cx_attributes *saved = CX_CREATE(attributes);
  if (!saved) return cx_need_memory(false);
  saved->folder = cx_hide_fd(cx_open(".", O_PATH | O_DIRECTORY));
  saved->umask = cx_sys(umask, 0);
  cx_sys(umask, saved->umask);
  saved->dumpable = cx_sys(prctl, PR_GET_DUMPABLE);
  cx_sys(prctl, PR_GET_NAME, saved->name);
  cx_sys(sched_getaffinity, 0, sizeof saved->cpus, saved->cpus);
  cx_sys(sched_getattr, 0, saved->scheduling, SCHEDULING_SIZE, 0);
  for (int resource = 0; resource < RLIM_NLIMITS; resource++)
    if (cx_sys(prlimit64, 0, resource, NULL, &saved->limits[resource]) < 0)
      cx_sys(getrlimit, resource, &saved->limits[resource]);
  cx_sys(get_robust_list, 0, &saved->robust_mutexes, &(size_t){0});
  saved->has_spare_register = cx_has_spare_register();
  saved->group = cx_sys(getpgid, 0);
  saved->session = cx_sys(getsid, 0);
  saved->death_signal = SIGKILL;
  if (cx_state()->is_personal) cx_sys(prctl, PR_GET_PDEATHSIG, &saved->death_signal);
  if (saved->has_spare_register) saved->spare_register = cx_spare_register();
  return CX_OK;
}

/* Only the main thread's own settings are put back. */
static bool note_prctl(unsigned long option, bool is_kept_thread) {
  switch (option) {
  case PR_SET_PDEATHSIG: cx_notes()->own_death_signal = true; __attribute__((fallthrough));
  case PR_SET_DUMPABLE:
  case PR_SET_NAME:
  case PR_SET_PTRACER: cx_note(CX_NOTE_PRCTL); return !is_kept_thread;
  case PR_CAPBSET_READ:
  case PR_GET_CHILD_SUBREAPER:
  case PR_GET_DUMPABLE:
  case PR_GET_KEEPCAPS:
  case PR_GET_NAME:
  case PR_GET_NO_NEW_PRIVS:
  case PR_GET_PDEATHSIG:
  case PR_GET_SECCOMP:
  case PR_GET_SECUREBITS:
  case PR_GET_THP_DISABLE:
  case PR_GET_TID_ADDRESS:
  case PR_GET_TIMERSLACK: return true;
  default: return false;
  }
}

/* A process has one seccomp mode, and one listener. */
static bool clashes_with_our_filter(const struct cx_call *call) {
  if (call->number == SYS_prctl)
    return call->arg[0] == PR_SET_SECCOMP && call->arg[1] == SECCOMP_MODE_STRICT;
  return call->number == SYS_seccomp &&
         (call->arg[0] == SECCOMP_SET_MODE_STRICT
              ? !call->arg[1] && !call->arg[2]
              : call->arg[0] == SECCOMP_SET_MODE_FILTER && call->arg[2] &&
                    call->arg[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

/* A runner dies with the keeper, but a forked run would have no such signal. */
static bool hides_our_death_signal(const struct cx_call *call) {
  return call->number == SYS_prctl && (int)call->arg[0] == PR_GET_PDEATHSIG &&
         !cx_notes()->own_death_signal && cx_state()->attributes->death_signal == SIGKILL &&
         cx_poke(call->arg[1], &(int){0}, sizeof(int)) == 0;
}

/* Files such as /proc/self/comm change the process. */
static bool opens_a_setting(const struct cx_call *call) {
  char path[256];
  cx_peek_path(call, path, sizeof path);
  return cx_after(path, "/proc/") && !cx_find(path, "/fd/");
}

static bool note(const struct cx_call *call) {
  bool is_own_thread = call->caller == CX_OTHER_THREAD; /* which ends with the run */
  unsigned resource = call->arg[call->number == SYS_prlimit64];
  if (call->effects & CX_NAMES_FILE) return !opens_a_setting(call);
  switch (call->number) {
  case SYS_chdir:
  case SYS_fchdir: cx_note(CX_NOTE_FOLDER); return true;
  case SYS_umask: cx_note(CX_NOTE_UMASK); return true;
  case SYS_prctl:
    return (is_own_thread && resource == PR_SET_NAME) ||
           note_prctl(resource, call->caller == CX_KEPT_THREAD);
  case SYS_sched_setaffinity:
  case SYS_sched_setattr:
    cx_note(call->number == SYS_sched_setattr ? CX_NOTE_SCHEDULING : CX_NOTE_AFFINITY);
    return resource ? !cx_kept_thread((pid_t)resource) : call->caller != CX_KEPT_THREAD;
  case SYS_prlimit64:
  case SYS_setrlimit:
    if (resource < RLIM_NLIMITS) cx_notes()->limits |= 1U << resource;
    return true;
  default: return false;
  }
}

static struct cx_verdict on_call(const struct cx_call *call) {
  if (clashes_with_our_filter(call)) return CX_REFUSED;
  if (call->caller == CX_MAIN_THREAD && hides_our_death_signal(call)) return cx_answer(0);
  if (call->caller != CX_DESCENDANT && !note(call)) cx_retire(cx_must_replace((int)call->number));
  return CX_PASSED;
}

/* GLib's pools set it to what it is, and copy it to each new thread. */
static bool is_scheduling_the_same(const struct cx_attributes *saved) {
  char now[SCHEDULING_SIZE] = "";
  return cx_sys(sched_getattr, 0, now, sizeof now, 0) == 0 &&
         cx_common(now, saved->scheduling, sizeof now) == sizeof now;
}

static struct cx_outcome restore(void) {
  const struct cx_attributes *saved = cx_state()->attributes;
  /* Only the end of its owner frees a robust mutex, which other processes may share. */
  const struct robust_list_head *held = saved->robust_mutexes;
  if (held && held->list.next != &held->list) return cx_must_replace(SYS_set_robust_list);
  if (saved->has_spare_register && cx_spare_register() != saved->spare_register)
    cx_set_spare_register(saved->spare_register);
  /* Only a privileged process can raise a hard limit again. */
  for (uint32_t left = cx_notes()->limits; left; left &= left - 1)
    if (cx_sys(prlimit64, 0, __builtin_ctz(left), &saved->limits[__builtin_ctz(left)]) < 0)
      return cx_must_replace(SYS_setrlimit);
  if (cx_noted(CX_NOTE_FOLDER) && cx_sys(fchdir, saved->folder) < 0)
    return cx_must_replace(SYS_chdir);
  if (cx_noted(CX_NOTE_AFFINITY) &&
      cx_sys(sched_setaffinity, 0, sizeof saved->cpus, saved->cpus) < 0)
    return cx_must_replace(SYS_sched_setaffinity);
  if (cx_noted(CX_NOTE_SCHEDULING) && !is_scheduling_the_same(saved))
    return cx_must_replace(SYS_sched_setattr);
  if (cx_noted(CX_NOTE_UMASK)) cx_sys(umask, saved->umask);
  if (cx_noted(CX_NOTE_PRCTL)) {
    cx_sys(prctl, PR_SET_DUMPABLE, saved->dumpable);
    cx_sys(prctl, PR_SET_NAME, saved->name);
    cx_sys(prctl, PR_SET_PDEATHSIG, saved->death_signal);
    cx_sys(prctl, PR_SET_PTRACER, cx_state()->is_personal ? cx_state()->shared->keeper : 0);
  }
  return CX_OK;
}

/* Compares the line that starts with `key`, or with no key the whole file. */
static void compare_text(const char *file, const char *key) {
  char path[64], theirs[CX_LEAST_PAGE], ours[CX_LEAST_PAGE];
  cx_read_file(cx_runner_file(file).text, theirs, sizeof theirs);
  cx_format(path, "/proc/self/%s", file);
  cx_read_file(path, ours, sizeof ours);
  const char *a = key ? cx_find(theirs, key) : theirs, *b = key ? cx_find(ours, key) : ours;
  while (a && b && *a == *b && *a && (!key || *a != '\n')) a++, b++;
  if (a && b && *a != *b) cx_differs("%s in /proc/PID/%s", key ? key : "a line", file);
}

static void check_self(void) {
  const struct cx_attributes *saved = cx_state()->attributes;
  char name[sizeof saved->name] = "";
  cx_sys(prctl, PR_GET_NAME, name);
  if (!cx_equal(name, saved->name)) cx_differs("the name");
  if (cx_sys(getpgid, 0) != saved->group || cx_sys(getsid, 0) != saved->session)
    cx_differs("the process group or the session");
}

static void check(void) {
  static const char *const keys[] = {
      "Umask:", "Uid:", "Gid:", "Groups:", "CapEff:", "CapBnd:", "Cpus_allowed:",
  };
  for (size_t i = 0; i < CX_COUNT(keys); i++) compare_text("status", keys[i]);
  if (!cx_state()->is_personal || !cx_state()->shared->has_barred_privileges)
    compare_text("status", "NoNewPrivs:"); /* or else the watch has set it in the runner alone */
  if (!cx_state()->is_personal) {          /* or else the keeper lacks these */
    compare_text("status", "Seccomp_filters:");
    compare_text("status", "VmLck:");
  }
  compare_text("limits", NULL);
  compare_text("timers", NULL);
  compare_text("personality", NULL);
  struct stat theirs = {0}, ours = {0};
  cx_stat(cx_runner_file("cwd").text, &theirs);
  cx_stat("/proc/self/cwd", &ours);
  if (!cx_same_file(&theirs, &ours)) cx_differs("the working folder");
}

const struct cx_kind cx_attributes_kind = {CX_SETS_UMASK | CX_SETS_ATTRIBUTE | CX_SETS_OPTION |
                                               CX_NAMES_FILE | CX_LASTING,
                                           CX_SETS_OPTION | CX_LASTING,
                                           on_call,
                                           save,
                                           .restore = restore,
                                           .check_self = check_self,
                                           .check = check};
