/* Small conveniences over raw system calls. */
#include <dirent.h>
#include <linux/sched.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "libclosurex/base/os.h"
#include "libclosurex/base/text.h"

long cx_make_call(const struct cx_call *call) {
  const long *arg = (const long *)call->arg;
  return cx_syscall(call->number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

void cx_exit_now(int status) {
  for (;;) cx_sys(exit_group, status);
}

int cx_proc_folder = -1;

int cx_folder_of(const char **path) {
  const char *rest = cx_proc_folder < 0 ? NULL : cx_after(*path, "/proc/");
  if (rest) *path = rest;
  return rest ? cx_proc_folder : AT_FDCWD;
}

long cx_stat(const char *path, struct stat *info) {
  int folder = cx_folder_of(&path);
  return cx_sys(newfstatat, folder, path, info, 0);
}

void cx_read_link(const char *path, char *text, size_t size) {
  int folder = cx_folder_of(&path);
  long length = cx_sys(readlinkat, folder, path, text, size - 1);
  text[CX_MAX(length, 0)] = '\0';
}

void cx_read_fd_link(int fd, char *text, size_t size) {
  char path[32];
  cx_format(path, "/proc/self/fd/%d", fd);
  cx_read_link(path, text, size);
}

long cx_open(const char *path, int flags) {
  bool is_own = cx_after(path, "/proc/self/");
  int folder = cx_folder_of(&path);
  long fd = cx_sys(openat, folder, path, flags | O_CLOEXEC, 0600);
  if (fd != -EACCES || !is_own || cx_sys(prctl, PR_GET_DUMPABLE) != 0) return fd;
  /* A process that has changed its user may not look at itself. */
  cx_sys(prctl, PR_SET_DUMPABLE, 1);
  fd = cx_sys(openat, folder, path, flags | O_CLOEXEC, 0600);
  cx_sys(prctl, PR_SET_DUMPABLE, 0);
  return fd;
}

long cx_move_fd(long made, int number, bool closes_on_exec) {
  if (made < 0 || made == number) return made;
  long result = cx_sys(dup3, made, number, closes_on_exec ? O_CLOEXEC : 0);
  cx_sys(close, made);
  return result;
}

short cx_poll_one(long fd, short events, int millis) {
  struct pollfd wanted = {(int)fd, events, 0};
  while (cx_sys(poll, &wanted, 1, millis) == -EINTR) continue;
  return wanted.revents;
}

long cx_read_file(const char *path, char *buffer, size_t size) {
  buffer[0] = '\0';
  long fd = cx_open(path, O_RDONLY), length = 0, count = 0;
  if (fd < 0) return fd;
  while ((count = cx_sys(read, fd, buffer + length, size - 1 - length)) > 0) length += count;
  cx_sys(close, fd);
  buffer[length] = '\0';
  return count < 0 ? count : length;
}

long cx_each_line(const char *path, void (*visit)(const char *, void *), void *context) {
  char block[CX_LEAST_PAGE] = "", line[256]; /* longer lines are cut */
  long fd = cx_open(path, O_RDONLY), count = 0;
  if (fd < 0) return fd;
  size_t length = 0;
  while ((count = cx_sys(read, fd, block, sizeof block)) > 0) {
    for (long i = 0; i < count; i++) {
      if (block[i] == '\n') {
        line[length] = '\0';
        visit(line, context);
        length = 0;
      } else if (length < sizeof line - 1) {
        line[length++] = block[i];
      }
    }
  }
  cx_sys(close, fd);
  return count;
}

struct field {
  const char *key;
  long number;
};

static void read_field(const char *line, void *context) {
  struct field *field = context;
  if ((line = cx_after(line, field->key))) field->number = (long)cx_parse(&line, 10);
}

/* By lines, since the list of groups can be of any length. */
long cx_status_number(pid_t pid, const char *key, long otherwise) {
  char path[32] = "/proc/self/status";
  struct field field = {key, otherwise};
  if (pid) cx_format(path, "/proc/%d/status", pid);
  cx_each_line(path, read_field, &field);
  return field.number;
}

long cx_each_fd(const char *folder, void (*visit)(int, void *), void *context) {
  _Alignas(struct dirent64) char block[1024] = "";
  long fd = cx_open(folder, O_RDONLY | O_DIRECTORY), count = 0;
  if (fd < 0) return fd;
  long own = cx_equal(folder, "/proc/self/fd") ? fd : -1;
  while ((count = cx_sys(getdents64, fd, block, sizeof block)) > 0) {
    for (long at = 0; at < count;) {
      const struct dirent64 *entry = (const void *)(block + at);
      const char *name = entry->d_name;
      long number = (long)cx_parse(&name, 10);
      if (name != entry->d_name && number != own) visit((int)number, context);
      at += entry->d_reclen;
    }
  }
  cx_sys(close, fd);
  return count;
}

bool cx_write_all(int fd, const void *data, size_t size) {
  for (const char *at = data; size;) {
    long count = cx_sys(write, fd, at, size);
    if (count == -EINTR) continue;
    if (count <= 0) return false;
    at += count;
    size -= count;
  }
  return true;
}

void cx_set_action(int signal, const struct cx_action *action) {
  cx_sys(rt_sigaction, signal, action, NULL, sizeof action->mask);
}

struct cx_action cx_get_action(int signal) {
  struct cx_action action = {0};
  cx_sys(rt_sigaction, signal, NULL, &action, sizeof action.mask);
  return action;
}

uint64_t cx_set_mask(uint64_t mask) {
  uint64_t old = 0;
  cx_sys(rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
  return old;
}

static struct timespec span(long micros) {
  return (struct timespec){micros / 1000000, micros % 1000000 * 1000};
}

long cx_take_signal(uint64_t set, long micros) {
  struct timespec limit = span(micros);
  return cx_sys(rt_sigtimedwait, &set, NULL, &limit, sizeof set);
}

void cx_sleep(long micros) {
  struct timespec length = span(micros);
  cx_sys(nanosleep, &length);
}

long cx_fork_detached(const char *name) {
  int ends[2] = {-1, -1};
  long pid = cx_sys(pipe2, ends, O_CLOEXEC);
  if (pid < 0) return pid;
  long middle = pid = cx_sys(clone, CLONE_UNTRACED, NULL);
  if (middle == 0) {
    cx_set_mask(~0UL);
    cx_sys(setsid);
    cx_sys(prctl, PR_SET_NAME, name);
    if ((pid = cx_sys(clone, CLONE_UNTRACED | SIGCHLD, NULL)) != 0)
      cx_exit_now(!cx_write_all(ends[1], &pid, sizeof pid));
  }
  cx_sys(close, ends[1]);
  while (middle > 0 && cx_sys(wait4, middle, NULL, __WALL) == -EINTR) continue;
  if (middle > 0 && cx_sys(read, ends[0], &pid, sizeof pid) != sizeof pid) pid = -EAGAIN;
  cx_sys(close, ends[0]);
  return pid;
}

void cx_close_all_but(const int *kept, size_t count) {
  for (unsigned long start = 0, end = 0; start < UINT32_MAX; start = end + 1) {
    end = UINT32_MAX;
    for (size_t i = 0; i < count; i++)
      if ((unsigned)kept[i] >= start) end = CX_MIN(end, (unsigned)kept[i]);
    if (start < end) cx_sys(close_range, start, end - 1, 0);
  }
}

rlim_t cx_limit(int resource) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  if (cx_sys(prlimit64, 0, resource, NULL, &limit) < 0) cx_sys(getrlimit, resource, &limit);
  return limit.rlim_cur;
}

int64_t cx_clock(clockid_t clock) {
  struct timespec now = {0};
  cx_sys(clock_gettime, clock, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

bool cx_belongs_to_system(const char *path) {
  static const char folders[][28] = {"/etc/",
                                     "/lib/",
                                     "/lib64/",
                                     "/usr/lib/",
                                     "/usr/lib64/",
                                     "/usr/share/",
                                     "/sys/devices/system/cpu/"};
  for (size_t i = 0; i < CX_COUNT(folders); i++)
    if (cx_after(path, folders[i])) return !cx_find(path, "..");
  return false;
}

bool cx_is_runnable(long stat_file) {
  char text[64] = ""; /* the id, a name of up to 15 bytes in brackets, and the state */
  long at = cx_sys(pread64, stat_file, text, sizeof text - 3, 0);
  while (at > 0 && text[at] != ')') at--;
  return at > 0 && text[at + 2] == 'R';
}
