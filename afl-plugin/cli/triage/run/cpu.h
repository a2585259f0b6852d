// The registers of a stopped, traced thread. With attach.c, this is all that triage knows about a
// CPU. Except on x86-64 and aarch64, a jump through a bad pointer gets no stack, and a hang is
// placed by sampling alone.
#ifndef CLOSUREX_TRIAGE_CPU_H
#define CLOSUREX_TRIAGE_CPU_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct position {
  uintptr_t code, stack;
};

struct breakpoint {
  uintptr_t address; // 0 if none is set
  long word;         // what was there
};

bool get_position(pid_t tid, struct position *position);
void set_position(pid_t tid, struct position position);
// Moves a thread that has just made a call back into the calling instruction.
void undo_call(pid_t tid, struct position position);

struct breakpoint set_breakpoint(pid_t tid, uintptr_t address);
void clear_breakpoint(pid_t tid, struct breakpoint breakpoint);
// Whether a thread that got SIGTRAP met the breakpoint. If so, it will go on from its address.
bool rewind_to_breakpoint(pid_t tid, struct breakpoint breakpoint);

#endif
