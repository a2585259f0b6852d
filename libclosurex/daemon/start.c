/* Waits for the daemon's start-up to end, and says why if it does not. */
#include <sys/wait.h>

#include "libclosurex/daemon/client.h"
#include "libclosurex/daemon/events.h"
#include "libclosurex/daemon/idle.h"
#include "libclosurex/daemon/traps.h"

enum { LATE = 500000, WARN_AFTER = 700000, GIVE_UP_AFTER = 4000000 }; /* microseconds */

static void explain(const char *problem, bool is_fatal) {
  char text[900], name[128];
  cx_format(text, "%s.", problem);
  const char *lead = " It has bound ";
  CX_EACH_BINDING(binding) {
    name[0] = '\0';
    cx_append_binding(name, sizeof name, binding);
    if (cx_find(text + cx_length(problem), name) || cx_length(text) > sizeof text / 2) continue;
    cx_append(text, sizeof text, "%s%s", lead, name);
    lead = ", ";
  }
  cx_append(text, sizeof text, *lead == ',' ? "." : " It has bound no socket.");
  if (cx_tried.io_uring)
    cx_append(text, sizeof text,
              " It was refused io_uring, whose traffic cannot be kept on this machine: have it use "
              "epoll.");
  else
    cx_append(text, sizeof text,
              " Check CLOSUREX_CONNECT, and run the command with no fuzzer to see the daemon's own "
              "messages.");
  cx_daemon->complain(text, is_fatal);
}

static void explain_delay(bool is_fatal) {
  char problem[300];
  bool is_bound = false;
  CX_EACH_BINDING(binding) is_bound |= cx_binding_is_named(binding);
  cx_format(problem,
            is_bound   ? "the daemon has %s, but does not wait for a client there; one that polls "
                         "with no pause, or with long ones, cannot be fuzzed"
            : is_fatal ? "nothing listens on %s"
                       : "nothing listens on %s yet",
            cx_daemon->name);
  explain(problem, is_fatal);
}

static _Noreturn void fail_to_start(void) {
  char problem[300];
  int status = cx_course.status;
  cx_format(problem, "the daemon %s %d before it waited for a client on %s",
            WIFSIGNALED(status) ? "died of signal" : "exited with status",
            WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), cx_daemon->name);
  explain(problem, true);
  cx_quit(status ?: CX_CANNOT_START << 8);
}

/* A start-up that computes may take as long as it likes. */
struct cx_binding *cx_await_start(void) {
  struct cx_pause pause = {.start = cx_now()};
  for (bool has_warned = false;;) {
    struct cx_binding *binding = NULL;
    cx_let_it_work(&pause);
    if (cx_course.is_over) fail_to_start();
    int64_t waited = cx_now() - pause.start;
    enum cx_activity activity = cx_idle_at_start(waited > LATE, &binding);
    if (activity == CX_IDLE) return binding;
    if (activity == CX_HIDDEN) cx_fail_to_look();
    bool gives_up = activity == CX_STALLED && waited > GIVE_UP_AFTER;
    bool warns = !has_warned && waited > (cx_daemon->is_timed ? WARN_AFTER : 2 * GIVE_UP_AFTER);
    if (gives_up || warns) explain_delay(gives_up);
    if (gives_up) cx_quit(CX_CANNOT_START << 8);
    has_warned |= warns;
  }
}
