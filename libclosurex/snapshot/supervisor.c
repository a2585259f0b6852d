/* A kind that changes what a run means must see calls where there is no keeper too: in forked runs,
 * and on the way to a snapshot. There the origin is the supervisor. A process can have only one
 * listener, so each child installs its own filter, sends the listener to the origin, and takes it
 * back if it becomes the keeper. */
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/intercept/intercept.h"
#include "libclosurex/rollback/notes.h"
#include "libclosurex/snapshot/supervisor.h"

enum { TICK_MILLIS = 50, RECEIVER = 0, SENDER = 1 };

struct cx_supervisor {
  int line[2], signals;
  uint64_t signal_set;
  long listener; /* the child's, or -1; in that child, a hidden copy */
  /* If the program had children before the origin: how many filters those have. Otherwise -1. */
  long helper_filters;
  pid_t alone; /* the program, if it has no origin and a debugger traces it */
  bool has_started_tasks;
};

static struct cx_supervisor *supervisor(void) { return cx_state()->supervisor; }

/* ---- What runs leave ---- */

static long count_filters(pid_t pid) { return cx_status_number(pid, "Seccomp_filters:", 0); }

static bool has_children(void) {
  siginfo_t info = {0};
  return cx_sys(waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/* The children of those that are killed come to us in turn. */
void cx_end_leftovers(void) {
  for (bool has_killed = true; has_killed && has_children();) {
    char children[4096];
    long length = cx_read_file("/proc/thread-self/children", children, sizeof children);
    const char *at = children;
    has_killed = false;
    for (pid_t pid = 0; length > 0 && (pid = (pid_t)cx_parse(&at, 10)) && *at == ' ';) {
      if (supervisor()->helper_filters >= 0 && count_filters(pid) <= supervisor()->helper_filters)
        continue;
      has_killed |= cx_sys(kill, pid, SIGKILL) == 0 && cx_sys(wait4, pid, NULL, __WALL) == pid;
    }
  }
}

static struct cx_outcome settle_kinds(bool is_runner) {
  struct cx_outcome worst = CX_OK;
  CX_EACH_KIND(kind) {
    struct cx_outcome outcome = kind->settle ? kind->settle(is_runner) : CX_OK;
    if (outcome.action > worst.action) worst = outcome;
  }
  return worst;
}

static void drop_listener(void) {
  if (supervisor()->listener >= 0) cx_sys(close, supervisor()->listener);
  supervisor()->listener = -1;
}

/* ---- The line to the supervisor ---- */

/* Sends `fd`, or with -1 receives one. Returns the descriptor or -errno. */
static long pass(int fd) {
  union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof fd)];
  } control = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
  int *passed = (int *)CMSG_DATA(&control.header);
  *passed = fd;
  struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof control};
  long result = fd < 0 ? cx_sys(recvmsg, supervisor()->line[RECEIVER], &message,
                                MSG_CMSG_CLOEXEC | MSG_DONTWAIT)
                       : cx_sys(sendmsg, supervisor()->line[SENDER], &message, MSG_NOSIGNAL);
  return result < 0 ? result : *passed < 0 ? -EMFILE : *passed;
}

static void tick(void) { CX_EACH_KIND(kind) if (kind->tick) kind->tick(); }

struct cx_outcome cx_settle(bool is_runner) {
  if (!supervisor()) return settle_kinds(is_runner);
  cx_end_leftovers();
  if (is_runner) return settle_kinds(true);
  drop_listener();
  cx_sys(close, pass(-1)); /* a quick child's may not have been received */
  tick();
  return settle_kinds(false);
}

struct cx_outcome cx_submit(bool may_take_snapshot) {
  struct cx_supervisor *self = supervisor();
  if (!self) return CX_OK;
  cx_rollback_stir();
  self->helper_filters = -1;
  cx_state()->watches_every_fd = may_take_snapshot;
  uint32_t effects = cx_supervised_effects() | (self->alone ? CX_STARTS_TASK : 0);
  long listener = cx_filter_install(may_take_snapshot ? 0 : effects, self->alone);
  long result = listener < 0 ? listener : pass((int)listener);
  if (result >= 0 && may_take_snapshot)
    result = self->listener = cx_hide_fd(listener);
  else
    cx_sys(close, listener);
  return cx_need("installing a seccomp filter with a listener", result);
}

/* The hidden number stays ours, but no runner may keep the listener alive. */
long cx_supervisor_hand_over(void) {
  cx_ask_keeper(CX_ASK_NOTHING);
  long listener = cx_sys(dup, supervisor()->listener);
  cx_replace_hidden_fd((int)supervisor()->listener, cx_sys(dup, supervisor()->signals));
  return listener;
}

/* ---- Answering ---- */

/* With no origin, this is the last moment at which whoever waits for the program still does. */
static void see_to_lone_exit(const struct cx_call *call) {
  struct cx_supervisor *self = supervisor();
  self->has_started_tasks |= call->effects & CX_STARTS_TASK;
  if (self->alone && call->number == SYS_exit_group && !self->has_started_tasks)
    settle_kinds(false);
}

static struct cx_verdict judge(const struct seccomp_notif *report) {
  struct cx_call call = {.number = report->data.arch == CX_AUDIT_ARCH ? report->data.nr : -1,
                         .caller = CX_DESCENDANT,
                         .reported = (pid_t)report->pid};
  cx_copy(call.arg, report->data.args, sizeof call.arg);
  call.effects = cx_effects(&call);
  see_to_lone_exit(&call);
  CX_EACH_KIND(kind) {
    struct cx_verdict verdict = call.effects & kind->supervised ? kind->on_call(&call) : CX_PASSED;
    if (verdict.action != CX_PASS) return verdict.action == CX_ANSWER ? verdict : cx_answer(-EPERM);
  }
  return CX_PASSED;
}

static void answer(void) {
  struct seccomp_notif report = {0};
  int listener = (int)supervisor()->listener;
  if (cx_sys(ioctl, listener, SECCOMP_IOCTL_NOTIF_RECV, &report) < 0) return;
  cx_filter_reply(listener, report.id, judge(&report));
  if (report.data.instruction_pointer == (uintptr_t)cx_knock_end &&
      report.data.args[0] == CX_ASK_NOTHING)
    drop_listener();
}

/* Serves the watch until `other` is readable, for up to `micros`. Returns whether it is. */
static bool serve_until(int other, long micros) {
  struct cx_supervisor *self = supervisor();
  int64_t deadline = cx_micros() + micros;
  for (long left = micros; left > 0; left = deadline - cx_micros()) {
    bool is_watching = self->listener >= 0;
    struct pollfd waits[] = {{other, POLLIN, 0},
                             {is_watching ? (int)self->listener : self->line[RECEIVER], POLLIN, 0}};
    cx_sys(poll, waits, CX_COUNT(waits), (left + 999) / 1000);
    if (waits[1].revents && !is_watching)
      cx_filter_wake_at_once((int)(self->listener = pass(-1)));
    else if (waits[1].revents & POLLIN)
      answer();
    else if (waits[1].revents)
      drop_listener();
    tick();
    if (waits[0].revents) return true;
  }
  return false;
}

long cx_supervisor_wait(uint64_t signals, long micros) {
  struct cx_supervisor *self = supervisor();
  if (!self) return cx_take_signal(signals, micros);
  if (self->signal_set != signals) cx_sys(signalfd4, self->signals, &signals, sizeof signals, 0);
  self->signal_set = signals;
  serve_until(self->signals, micros);
  return cx_take_signal(signals, 0);
}

/* ---- Setting out ---- */

/* In a process of its own, since a filter stays. */
struct cx_outcome cx_supervisor_try(void) {
  char own[32];
  const char *at = own;
  int status = 0;
  cx_read_link("/proc/self", own, sizeof own);
  if ((long)cx_parse(&at, 10) != cx_sys(getpid))
    return cx_must_fork("/proc does not show this process", 0, "mount /proc for its pid namespace");
  long pid = cx_sys(clone, CLONE_UNTRACED, NULL);
  if (pid == 0) cx_exit_now((int)-CX_MIN(cx_filter_install(CX_LASTING, false), 0));
  if (pid > 0) cx_sys(wait4, pid, &status, __WALL);
  return cx_need("installing a seccomp filter with a listener", pid < 0 ? pid
                                                                : WIFEXITED(status)
                                                                    ? -WEXITSTATUS(status)
                                                                    : -EPERM);
}

static struct cx_outcome begin(void) {
  struct cx_supervisor *self = CX_CREATE(supervisor);
  CX_TRY(cx_need_memory(self));
  self->listener = -1;
  self->helper_filters = has_children() ? count_filters((pid_t)cx_sys(getpid)) : -1;
  CX_TRY(cx_need("socketpair", cx_sys(socketpair, AF_UNIX, SOCK_DGRAM, 0, self->line)));
  for (int end = RECEIVER; end <= SENDER; end++) self->line[end] = (int)cx_hide_fd(self->line[end]);
  self->signals =
      (int)cx_hide_fd(cx_sys(signalfd4, -1, &self->signal_set, sizeof self->signal_set, 0));
  if (self->line[RECEIVER] < 0 || self->line[SENDER] < 0 || self->signals < 0)
    return cx_must_fork("hiding a descriptor", -EMFILE, "raise ulimit -n");
  CX_EACH_KIND(kind) if (kind->begin) CX_TRY(kind->begin());
  return CX_OK;
}

/* Orphans come to us only after the kinds have started processes of their own. */
struct cx_outcome cx_supervisor_begin(void) {
  if (!cx_supervised_effects()) return CX_OK;
  CX_TRY(begin());
  return cx_need("prctl", cx_sys(prctl, PR_SET_CHILD_SUBREAPER, 1));
}

/* ---- With no origin ---- */

/* A terminal signals the whole process group. */
static void pass_on(const siginfo_t *signal, pid_t program) {
  int number = signal->si_signo;
  bool has_it = signal->si_code > 0 ? number == SIGINT || number == SIGQUIT || number == SIGWINCH
                                    : signal->si_pid == program;
  if (number != SIGCHLD && !has_it) cx_sys(kill, program, number);
}

static _Noreturn void end_as(int status) {
  if (WIFEXITED(status)) cx_exit_now(WEXITSTATUS(status));
  cx_sys(prctl, PR_SET_DUMPABLE, 0); /* the program's core is the one that is wanted */
  cx_set_action(WTERMSIG(status), &(struct cx_action){0});
  cx_set_mask(~CX_SIGNAL_BIT(WTERMSIG(status)));
  cx_sys(kill, cx_sys(getpid), WTERMSIG(status));
  cx_exit_now(128 + WTERMSIG(status)); /* a container's first process is immune */
}

static _Noreturn void attend_child(pid_t program) {
  uint64_t signals = ~(CX_SIGNAL_BIT(SIGTSTP) | CX_SIGNAL_BIT(SIGTTIN) | CX_SIGNAL_BIT(SIGTTOU));
  cx_set_mask(signals);
  cx_sys(close_range, 0, 1, 0);
  cx_sys(close_range, 3, cx_state()->hidden_fds.start - 1, 0);
  cx_sys(signalfd4, supervisor()->signals, &signals, sizeof signals, 0);
  int status = 0;
  for (long ended = 0; ended != program;) {
    siginfo_t signal = {0};
    if ((ended = cx_sys(wait4, -1, &status, WNOHANG)) <= 0 &&
        serve_until(supervisor()->signals, TICK_MILLIS * 1000L) &&
        cx_sys(rt_sigtimedwait, &signals, &signal, &(struct timespec){0}, sizeof signals) > 0)
      pass_on(&signal, program);
  }
  cx_settle(false); /* what fails is left to the guardian, which says so */
  end_as(status);
}

/* Whoever waits for us must find the files put back, also after a crash, and may change them at
 * once. So the program goes on in a child. */
static struct cx_outcome supervise_child(pid_t *thread_id) {
  struct cx_action on_child = cx_get_action(SIGCHLD);
  uint64_t mask = cx_set_mask(~0UL);
  uintptr_t robust_list = 0;
  size_t size = 0;
  long parent = cx_sys(getpid);
  cx_set_action(SIGCHLD, &(struct cx_action){0});
  cx_sys(get_robust_list, 0, &robust_list, &size);
  cx_sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
  long pid =
      cx_sys(clone, CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD, NULL, NULL, thread_id);
  if (pid > 0) attend_child((pid_t)pid);
  CX_TRY(cx_need("clone", pid));
  cx_sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (cx_sys(getppid) != parent) cx_exit_now(1);
  cx_sys(set_robust_list, robust_list, size);
  cx_set_action(SIGCHLD, &on_child);
  cx_set_mask(mask);
  return CX_OK;
}

/* A debugger would lose a program that moved to a child. */
static struct cx_outcome supervise_from_aside(void) {
  long program = cx_sys(pidfd_open, supervisor()->alone = (pid_t)cx_sys(getpid), 0);
  long pid = program < 0 ? program : cx_fork_detached("closurex-watch");
  if (pid == 0) {
    cx_sys(close_range, 0, 1, 0);
    while (!serve_until((int)program, TICK_MILLIS * 1000L)) continue;
    cx_exit_now(0);
  }
  CX_TRY(cx_need("pidfd_open or clone", pid));
  cx_sys(close, program);
  cx_sys(prctl, PR_SET_PTRACER, pid);
  return CX_OK;
}

struct cx_outcome cx_supervise_alone(void) {
  pid_t *thread_id = cx_find_thread_id();
  CX_TRY(cx_origin_prepare());
  CX_TRY(begin());
  CX_TRY(thread_id && !cx_status_number(0, "TracerPid:", 0) ? supervise_child(thread_id)
                                                            : supervise_from_aside());
  cx_sys(close, supervisor()->line[RECEIVER]);
  return cx_submit(false);
}
