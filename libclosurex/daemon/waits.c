/* See waits.h. */
#include <linux/futex.h>
#include <poll.h>
#include <sys/select.h>

#include "libclosurex/core/calls.h"
#include "libclosurex/daemon/waits.h"

enum { MOST_POLLED = 1024, LONGEST_SECONDS = 1 << 30 };

static int64_t read_time(struct cx_task *task, uintptr_t address, long parts_per_micro) {
  struct timespec time;
  if (!address || !cx_task_read(task, &time, address, sizeof time) || time.tv_sec < 0 ||
      time.tv_nsec < 0)
    return -1;
  return CX_MIN(time.tv_sec, 4L * LONGEST_SECONDS) * 1000000 +
         (CX_MIN(time.tv_nsec, 1000000000) + parts_per_micro - 1) / parts_per_micro;
}

int64_t cx_read_length(struct cx_task *task, uintptr_t address, clockid_t clock) {
  int64_t time = read_time(task, address, 1000);
  if (time <= 0 || clock == CX_NO_CLOCK) return time;
  time -= cx_clock(clock);
  return CX_MAX(time, 1);
}

static int64_t millis(unsigned long argument) {
  return (int)argument < 0 ? -1 : 1000L * (int)argument;
}

static int64_t limit_of(struct cx_task *task, const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_poll: return millis(arg[2]);
  case SYS_epoll_pwait:
  case SYS_epoll_wait: return millis(arg[3]);
  case SYS_select: return read_time(task, arg[4], 1);
  case SYS_nanosleep: return cx_read_length(task, arg[0], CX_NO_CLOCK);
  case SYS_ppoll:
  case SYS_rt_sigtimedwait: return cx_read_length(task, arg[2], CX_NO_CLOCK);
  case SYS_epoll_pwait2: return cx_read_length(task, arg[3], CX_NO_CLOCK);
  case SYS_pselect6: return cx_read_length(task, arg[4], CX_NO_CLOCK);
  case SYS_clock_nanosleep:
    return cx_read_length(task, arg[2], arg[1] & TIMER_ABSTIME ? (clockid_t)arg[0] : CX_NO_CLOCK);
  case SYS_futex:
    return cx_read_length(task, arg[3],
                          (arg[1] & FUTEX_CMD_MASK) == FUTEX_WAIT ? CX_NO_CLOCK
                          : arg[1] & FUTEX_CLOCK_REALTIME         ? CLOCK_REALTIME
                                                                  : CLOCK_MONOTONIC);
  default: return -1;
  }
}

/* As ps shows it. The name before it may hold any character. */
static char state_of(const struct cx_task *task) {
  char line[96], state = 'R';
  cx_read_file(cx_task_path(task, "stat", -1).text, line, sizeof line);
  for (const char *at = line; (at = cx_find(at, ") ")); at++) state = at[2];
  return state;
}

/* In any other call, a task that is not running is waiting for the watch's answer. */
static bool can_block(const struct cx_call *call) {
  static const short others[] = {SYS_write,        SYS_writev,       SYS_sendfile, SYS_tee,
                                 SYS_vmsplice,     SYS_ioctl,        SYS_semop,    SYS_semtimedop,
                                 SYS_io_getevents, SYS_io_pgetevents};
  for (size_t i = 0; i < CX_COUNT(others); i++)
    if (call->number == others[i]) return true;
  return cx_effects(call) & CX_WAITS || cx_effects(call) == (CX_MAKES_FD | CX_READS_PATH);
}

static int kind_of(const struct cx_task *task, const struct cx_task_wait *wait) {
  const unsigned long *arg = wait->call.arg;
  switch (wait->call.number) {
  case SYS_clock_nanosleep:
  case SYS_nanosleep: return CX_ASLEEP;
  case SYS_poll:
  case SYS_ppoll: return (int)arg[1] || wait->limit < 0 ? CX_FOR_INPUT : CX_ASLEEP;
  case SYS_pselect6:
  case SYS_select:
    return ((int)arg[0] && arg[1] | arg[2] | arg[3]) || wait->limit < 0 ? CX_FOR_INPUT : CX_ASLEEP;
  case SYS_accept:
  case SYS_accept4:
  case SYS_epoll_pwait:
  case SYS_epoll_pwait2:
  case SYS_epoll_wait:
  case SYS_pause:
  case SYS_recvfrom:
  case SYS_recvmmsg:
  case SYS_recvmsg:
  case SYS_rt_sigsuspend:
  case SYS_rt_sigtimedwait: return CX_FOR_INPUT;
  case SYS_futex:
  case SYS_wait4:
  case SYS_waitid: return CX_FOR_OTHERS;
  case SYS_preadv2:
  case SYS_read:
  case SYS_readv:
  case SYS_splice: return state_of(task) == 'S' ? CX_FOR_INPUT : CX_BUSY;
  default: break;
  }
  char state = state_of(task);
  struct stat threads = {0};
  if (state == 'Z' && task->id == task->process &&
      cx_stat(cx_task_path(task, "..", -1).text, &threads) == 0 && threads.st_nlink > 3)
    return CX_GONE;
  return state == 'S' && can_block(&wait->call) ? CX_FOR_OTHERS : CX_BUSY;
}

/* The line is "running", or the call's number (or -1) and then its arguments. */
struct cx_task_wait cx_task_wait_of(struct cx_task *task) {
  struct cx_task_wait wait = {CX_BUSY, -1, {.number = -1}};
  char line[256];
  const char *at = line;
  if (!cx_task_read_call(task, line, sizeof line)) {
    char state = state_of(task);
    wait.kind = state == 'S' ? CX_UNSEEN : state == 'Z' ? kind_of(task, &wait) : CX_BUSY;
    cx_tasks.may_be_dying = true;
    return wait;
  }
  if (*at == 'r') return wait;
  if (*at != '-') wait.call.number = (long)cx_parse(&at, 10);
  for (size_t i = 0; i < CX_COUNT(wait.call.arg) && cx_after(at, " 0x"); i++) {
    at = cx_after(at, " 0x");
    wait.call.arg[i] = cx_parse(&at, 16);
  }
  if (wait.call.number == SYS_restart_syscall) wait.call.number = task->restarted_call;
  if (wait.call.number >= 0) task->last_wait = wait.call, task->may_be_in_handler = false;
  wait.limit = limit_of(task, &wait.call);
  wait.kind = kind_of(task, &wait);
  /* One that blocks on its way out still shows its last call. */
  if (wait.kind == CX_GONE)
    cx_tasks.may_be_dying = true;
  else if (cx_tasks.may_be_dying && wait.kind != CX_BUSY && state_of(task) != 'S')
    wait.kind = CX_BUSY;
  return wait;
}

struct search {
  char wanted[32];
  bool is_found;
};

static void look_at_interest(const char *line, void *context) {
  struct search *search = context;
  search->is_found |= cx_after(line, "tfd:") && cx_find(line, search->wanted);
}

static bool epoll_includes(const struct cx_task *task, int set, ino_t inode) {
  struct search search = {0};
  cx_format(search.wanted, " ino:%lx ", inode);
  cx_each_line(cx_task_path(task, "fdinfo", set).text, look_at_interest, &search);
  return search.is_found;
}

static bool poll_includes(struct cx_task *task, const unsigned long *arg, ino_t inode) {
  struct pollfd polled[MOST_POLLED];
  size_t count = CX_MIN((unsigned)arg[1], (unsigned)MOST_POLLED);
  if (!cx_task_read(task, polled, arg[0], count * sizeof *polled)) return false;
  while (count--)
    if (cx_task_inode(task, polled[count].fd) == inode) return true;
  return false;
}

static bool select_includes(struct cx_task *task, const unsigned long *arg, ino_t inode) {
  uint8_t bits[FD_SETSIZE / 8];
  size_t count = CX_MIN((unsigned)arg[0], (unsigned)FD_SETSIZE);
  if (!arg[1] || !cx_task_read(task, bits, arg[1], (count + 7) / 8)) return false;
  while (count--)
    if (bits[count / 8] >> count % 8 & 1 && cx_task_inode(task, (long)count) == inode) return true;
  return false;
}

bool cx_wait_includes(struct cx_task *task, const struct cx_task_wait *wait, ino_t inode) {
  const unsigned long *arg = wait->call.arg;
  if (wait->kind != CX_FOR_INPUT) return false;
  switch (wait->call.number) {
  case SYS_poll:
  case SYS_ppoll: return poll_includes(task, arg, inode);
  case SYS_pselect6:
  case SYS_select: return select_includes(task, arg, inode);
  case SYS_epoll_pwait:
  case SYS_epoll_pwait2:
  case SYS_epoll_wait: return epoll_includes(task, (int)arg[0], inode);
  case SYS_pause: return false;
  default: return cx_task_inode(task, (int)arg[0]) == inode;
  }
}
