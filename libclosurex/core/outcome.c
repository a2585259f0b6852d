/* Makes outcomes, records a runner's, and puts them into words. */
#include "libclosurex/core/state.h"

struct cx_outcome cx_must_replace(int cause) {
  return (struct cx_outcome){.action = CX_REPLACE,
                             .cause = cause == SYS_exit                  ? CX_CAUSE_EXIT
                                      : (unsigned)cause < CX_CAUSE_COUNT ? cause
                                                                         : CX_CALL_LIMIT - 1};
}

struct cx_outcome cx_must_move(const char *what) {
  return (struct cx_outcome){.action = CX_MOVE, .what = what};
}

struct cx_outcome cx_must_fork(const char *what, long error, const char *cure) {
  return (struct cx_outcome){CX_FORK, .error = (int)CX_MIN(error, 0), .what = what, .cure = cure};
}

static const char *cure_for(long error) {
  switch (-error) {
  case EBUSY: /* only a listener is refused so */
    return "run the fuzzer outside the container or sandbox that already has a listener; under "
           "WSL2, set networkingMode=nat in .wslconfig";
  case EPERM:
  case EACCES: return "allow it in the container's seccomp profile or the system's security policy";
  case EMFILE:
  case ENFILE: return "raise ulimit -n";
  case EAGAIN: return "raise ulimit -u";
  case ENOMEM: return "raise afl-fuzz's -m or ulimit -v, or free some memory";
  case ENOENT: return "mount /proc, and run outside gVisor";
  default:
    return "use Linux 5.10 or later, outside gVisor or an emulator, and allow it in the "
           "container's seccomp profile";
  }
}

struct cx_outcome cx_need(const char *call, long result) {
  return cx_failed(result) ? cx_must_fork(call, result, cure_for(result)) : CX_OK;
}

struct cx_outcome cx_need_memory(bool has_it) {
  return has_it ? CX_OK
                : cx_must_fork("mapping ClosureX's own memory", -ENOMEM,
                               "raise afl-fuzz's -m or ulimit -v");
}

/* The first of the gravest outcomes counts. */
bool cx_retire(struct cx_outcome why) {
  if (why.action > cx_notes()->retired_for.action) cx_notes()->retired_for = why;
  cx_note(CX_NOTE_RETIRED);
  return false;
}

struct cx_outcome cx_runner_outcome(void) {
  return cx_notes()->retired_for;
}

bool cx_differs(const char *format, ...) {
  char *text = cx_state()->shared->difference;
  size_t size = sizeof cx_state()->shared->difference;
  if (text[0]) return false;
  va_list arguments;
  va_start(arguments, format);
  cx_append(text, size, "CLOSUREX_CHECK: after a restore, this differs from the snapshot: ");
  cx_append_list(text, size, format, arguments);
  va_end(arguments);
  return false;
}

void cx_append_reason(char *buffer, size_t size, struct cx_outcome outcome) {
  if (outcome.cause) cx_append(buffer, size, "the program calls %s ", cx_call_name(outcome.cause));
  cx_append(buffer, size, "%s", outcome.what);
  if (outcome.error)
    cx_append(buffer, size, ": %s (errno %d)", cx_error_text(outcome.error), -outcome.error);
}

void cx_append_cause(char *buffer, size_t size, int cause) {
  static const char names[][16] = {"crash",           "killed",       "exit",        "thread-alive",
                                   "child-alive",     "dirty-pages",  "idle-pages",  "cpu-limit",
                                   "untracked-write", "interrupted",  "descriptors", "pid-in-file",
                                   "stopped",         "memory-limit", "files"};
  _Static_assert(CX_COUNT(names) == CX_CAUSE_COUNT - CX_CALL_LIMIT, "a name for each cause");
  const char *name = cause >= CX_CALL_LIMIT ? names[cause - CX_CALL_LIMIT] : cx_call_name(cause);
  if (name)
    cx_append(buffer, size, "%s", name);
  else
    cx_append(buffer, size, "syscall-%d", cause);
}
