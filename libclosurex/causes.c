/* The names under which reports show why runners were replaced. */
#include "libclosurex/calls.h"
#include "libclosurex/state.h"

void cx_append_cause(char *buffer, size_t size, int cause) {
  static const char names[][16] = {"crash",           "killed",      "exit",       "thread-alive",
                                   "child-alive",     "dirty-pages", "idle-pages", "cpu-limit",
                                   "untracked-write", "interrupted", "descriptors"};
  _Static_assert(CX_COUNT(names) == CX_CAUSE_COUNT - CX_CALL_LIMIT, "a name for each cause");
  const char *name = cause >= CX_CALL_LIMIT ? names[cause - CX_CALL_LIMIT] : cx_call_name(cause);
  if (name)
    cx_append(buffer, size, "%s", name);
  else
    cx_append(buffer, size, "syscall-%d", cause);
}
