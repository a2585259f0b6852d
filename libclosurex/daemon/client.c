/* The client: starts the daemon as its child, traces it, and gives it each input's messages.
 *
 * It is a tracer because only a tracer learns of a crash in a process whose parent does not ask,
 * and because the kernel then ends every process of the daemon along with it. */
#include <sys/prctl.h>

#include "libclosurex/core/calls.h"
#include "libclosurex/daemon/client.h"
#include "libclosurex/daemon/dialogue.h"
#include "libclosurex/daemon/events.h"
#include "libclosurex/daemon/traps.h"
#include "libclosurex/emulate/seed/calls.h"

extern pid_t fork(void);

enum { SLEEPS_AT_ONCE = 16 };

static _Noreturn void fail_to_trace(const char *step, long error) {
  char text[300];
  cx_format(text,
            "CLOSUREX_CONNECT cannot %s: %s (errno %ld). It needs ptrace and seccomp: allow them "
            "in the container, and "
            "do not run it under a tracer that follows forks.",
            step, cx_error_text(error), -error);
  cx_daemon->complain(text, true);
  cx_exit_now(CX_CANNOT_START);
}

static void become_daemon(const int *gate) {
  cx_sys(close, gate[1]);
  if (cx_sys(read, gate[0], &(char){0}, 1) != 1) cx_exit_now(CX_CANNOT_START);
  cx_sys(close, gate[0]);
  long null_device = cx_sys(openat, AT_FDCWD, "/dev/null", O_RDWR);
  if (null_device > 0 && cx_sys(dup3, null_device, 0, 0) == 0) cx_sys(close, null_device);
  long result = cx_traps_install();
  if (result < 0) fail_to_trace("install a seccomp filter", result);
  cx_seed_limit_sleeps(SLEEPS_AT_ONCE);
  cx_errands_prepare();
}

void cx_daemon_prepare(void) { cx_unwatched = cx_trapped_only; }

void cx_daemon_start(const struct cx_daemon *given) {
  int gate[2];
  struct rlimit fds = {0};
  cx_daemon = given;
  long result = cx_dialogue_create() ? cx_sys(pipe2, gate, O_CLOEXEC) : -ENOMEM;
  pid_t child = result < 0 ? -1 : fork();
  if (child < 0) fail_to_trace("start the daemon", result ?: -EAGAIN);
  if (child == 0) {
    become_daemon(gate);
    return;
  }
  cx_set_mask(CX_SIGNAL_BIT(SIGCHLD) | CX_SIGNAL_BIT(SIGWINCH)); /* the latter is an inspector's */
  cx_set_action(SIGCHLD, &(struct cx_action){0});
  cx_sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
  cx_sys(prctl, PR_SET_TIMERSLACK, 1000);
  if (cx_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &fds) == 0)
    cx_sys(prlimit64, 0, RLIMIT_NOFILE, (&(struct rlimit){fds.rlim_max, fds.rlim_max}));
  result = cx_addresses_begin() ? cx_tasks_begin(child) : -ENOMEM;
  if (result < 0) fail_to_trace("trace the daemon", result);
  cx_course = (struct cx_course){.is_running = true, .main = child};
  cx_sys(write, gate[1], "", 1);
  cx_sys(close, gate[0]);
  cx_sys(close, gate[1]);
  cx_serve_runs();
}
