// The registers of a stopped, traced thread.
#include "afl-plugin/cli/triage/run/cpu.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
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

#if defined __x86_64__ || defined __aarch64__

static bool transfer(pid_t tid, int request, struct user_regs_struct *registers) {
  return ptrace(request, tid, NT_PRSTATUS, &(struct iovec){registers, sizeof *registers}) == 0;
}

// A breakpoint's instruction, the bits of a word that it takes, and how far past it a thread stops.
#ifdef __x86_64__
static const unsigned long TRAP = 0xcc, TRAP_BITS = 0xff, TRAP_OVERSHOOT = 1;

static void move(struct user_regs_struct *registers, struct position position) {
  registers->rip = position.code;
  registers->rsp = position.stack;
}

void undo_call(pid_t tid, struct position position) {
  uintptr_t caller = ptrace(PTRACE_PEEKDATA, tid, position.stack, 0);
  set_position(tid, (struct position){caller - 1, position.stack + sizeof caller});
}
#else
static const unsigned long TRAP = 0xd4200000, TRAP_BITS = 0xffffffff, TRAP_OVERSHOOT = 0;

static void move(struct user_regs_struct *registers, struct position position) {
  registers->pc = position.code;
  registers->sp = position.stack;
}

void undo_call(pid_t tid, struct position position) {
  enum { LINK_REGISTER = 30, INSTRUCTION_BYTES = 4 };
  struct user_regs_struct registers;
  if (!transfer(tid, PTRACE_GETREGSET, &registers)) return;
  position.code = registers.regs[LINK_REGISTER] - INSTRUCTION_BYTES;
  set_position(tid, position);
}
#endif

void set_position(pid_t tid, struct position position) {
  struct user_regs_struct registers;
  if (!transfer(tid, PTRACE_GETREGSET, &registers)) return;
  move(&registers, position);
  transfer(tid, PTRACE_SETREGSET, &registers);
}

struct breakpoint set_breakpoint(pid_t tid, uintptr_t address) {
  errno = 0;
  long word = ptrace(PTRACE_PEEKTEXT, tid, address, 0);
  bool set = !errno && ptrace(PTRACE_POKETEXT, tid, address, (word & ~TRAP_BITS) | TRAP) == 0;
  return (struct breakpoint){set ? address : 0, word};
}

bool rewind_to_breakpoint(pid_t tid, struct breakpoint breakpoint) {
  struct position position;
  if (!breakpoint.address || !get_position(tid, &position)) return false;
  position.code -= TRAP_OVERSHOOT;
  if (position.code != breakpoint.address) return false;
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
