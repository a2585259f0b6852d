/* A call is noted for the names as they are, so no other task's may be under way. The kernel does
 * not report a call's end. It is over when its task sleeps, or has run for longer than one takes.
 */
#include "libclosurex/rollback/notes.h"

enum { CALL_NANOS = 2000000, NAP_MICROS = 100, PATIENCE_MICROS = 5000000, TEXT = 64 };

static const char *read_about(pid_t task, const char *name, char text[TEXT]) {
  char path[48];
  cx_format(path, "/proc/%d/%s", task, name);
  return cx_read_file(path, text, TEXT) > 0 ? text : "";
}

static char state_of(pid_t task) {
  char text[TEXT], state = '\0';
  for (const char *at = read_about(task, "stat", text); *at; at++)
    if (at[0] == ')' && at[1]) state = at[2];
  return state;
}

static uint64_t nanos_run(pid_t task) {
  char text[TEXT];
  const char *at = read_about(task, "schedstat", text);
  return cx_parse(&at, 10);
}

/* One that waits for the disk may do so in a later call, and one that waits in vfork looks alike.
 */
static bool may_be_in(pid_t task, long number) {
  char text[TEXT], state = state_of(task);
  if (state != 'D') return state == 'R';
  const char *at = read_about(task, "syscall", text);
  return cx_after(at, "running") || (*at && (long)cx_parse(&at, 10) == number);
}

void cx_await_last_call(pid_t caller) {
  const struct cx_rollback_shared *shared = cx_rollback()->shared;
  pid_t task = shared->last_caller;
  if (task && task != caller && may_be_in(task, shared->last_call)) {
    uint64_t enough = nanos_run(task) + CALL_NANOS;
    int64_t deadline = cx_micros() + PATIENCE_MICROS;
    do cx_sleep(NAP_MICROS);
    while (may_be_in(task, shared->last_call) && nanos_run(task) < enough &&
           cx_micros() < deadline);
  }
}
