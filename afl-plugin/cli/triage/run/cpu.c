// The registers of a stopped, traced thread.
#include "afl-plugin/cli/triage/run/cpu.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/user.h>

bool get_position(pid_t tid, struct position *position) {
  struct __ptrace_syscall_info info = {0}; // these two members are set at any stop
  if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) <= 0) return false;
  *position = (struct position){info.instruction_pointer, info.stack_pointer};
  return true;
}

void clear_breakpoint(pid_t tid, struct breakpoint breakpoint) {
  if (breakpoint.address) ptrace(PTRACE_POKETEXT, tid, breakpoint.address, breakpoint.word);
}

#ifdef __x86_64__

enum { INT3 = 0xcc };

void set_position(pid_t tid, struct position position) {
  struct user_regs_struct registers;
  if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0) return;
  registers.rip = position.code;
  registers.rsp = position.stack;
  ptrace(PTRACE_SETREGS, tid, 0, &registers);
}

void undo_call(pid_t tid, struct position position) {
  uintptr_t caller = ptrace(PTRACE_PEEKDATA, tid, position.stack, 0);
  set_position(tid, (struct position){caller - 1, position.stack + sizeof caller});
}

struct breakpoint set_breakpoint(pid_t tid, uintptr_t address) {
  errno = 0;
  long word = ptrace(PTRACE_PEEKTEXT, tid, address, 0);
  bool set = !errno && ptrace(PTRACE_POKETEXT, tid, address, (word & ~0xffL) | INT3) == 0;
  return (struct breakpoint){set ? address : 0, word};
}

bool rewind_to_breakpoint(pid_t tid, struct breakpoint breakpoint) {
  struct position position;
  if (!breakpoint.address || !get_position(tid, &position) || --position.code != breakpoint.address)
    return false;
  set_position(tid, position);
  return true;
}

#else

void set_position(pid_t tid, struct position position) { (void)tid, (void)position; }

void undo_call(pid_t tid, struct position position) { (void)tid, (void)position; }

struct breakpoint set_breakpoint(pid_t tid, uintptr_t address) {
  (void)tid, (void)address;
  return (struct breakpoint){0};
}

bool rewind_to_breakpoint(pid_t tid, struct breakpoint breakpoint) {
  (void)tid, (void)breakpoint;
  return false;
}

#endif
