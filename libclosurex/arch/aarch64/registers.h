/* The registers of a traced task on aarch64. Include arch/registers.h instead. */
#ifndef LIBCLOSUREX_ARCH_AARCH64_REGISTERS_H
#define LIBCLOSUREX_ARCH_AARCH64_REGISTERS_H

/* None: 32-bit calls have an architecture of their own. */
#define CX_FIRST_FOREIGN_CALL 0x80000000

enum { CX_WINDS_BACK_EARLY = true };

/* Only the kernel has the last two, and it shows the first argument to no tracer. */
typedef struct {
  struct user_regs_struct general;
  long long number;
  unsigned long first_argument;
} cx_registers;
typedef struct user_fpsimd_struct cx_vector_registers;

#define CX_PC(registers) ((registers)->general.pc)
#define CX_SP(registers) ((registers)->general.sp)
/* The call that the task is in, or -1. */
#define CX_CALL_NUMBER(registers) ((registers)->number)
#define CX_CALL_RESULT(registers) (*(long long *)&(registers)->general.regs[0])
/* The call that its instruction would make, or has just made. */
#define CX_NAMED_CALL(registers) ((int)(registers)->general.regs[8])

/* With PTRACE_GETREGSET or PTRACE_SETREGSET. */
static inline long cx_transfer_registers(pid_t id, int request, cx_registers *at) {
  int number = (int)at->number;
  long result = cx_transfer_set(id, request, NT_PRSTATUS, &at->general, sizeof at->general);
  if (result == 0)
    result = cx_transfer_set(id, request, NT_ARM_SYSTEM_CALL, &number, sizeof number);
  at->number = number;
  if (request == PTRACE_GETREGSET) at->first_argument = at->general.regs[0];
  return result;
}

static inline struct cx_call cx_call_in(const cx_registers *at) {
  const unsigned long long *x = at->general.regs;
  return (struct cx_call){.number = at->number, {at->first_argument, x[1], x[2], x[3], x[4], x[5]}};
}

/* For a task that has entered a call: it makes this one instead. Returns 0 or -errno. */
static inline long cx_change_call(pid_t task, long number) {
  return cx_transfer_set(task, PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, &(int){(int)number},
                         sizeof(int));
}

/* Has the task make a call with the instruction at `place`: the one that it has entered already, or
 * else its next. */
static inline void cx_aim_call(cx_registers *at, const struct cx_call *call, uintptr_t place,
                               bool has_entered) {
  cx_copy(at->general.regs, call->arg, sizeof call->arg);
  at->first_argument = call->arg[0];
  at->general.regs[8] = call->number;
  at->number = has_entered ? call->number : -1;
  at->general.pc = place + (has_entered ? CX_SYSCALL_LENGTH : 0);
}

/* Has the task call a function that does not return, on the stack below what it uses. */
static inline void cx_aim_function(cx_registers *at, void (*function)(long), long argument) {
  at->general.sp &= ~15UL;
  at->general.pc = (uintptr_t)function;
  at->general.regs[0] = argument;
  at->number = -1;
}

#endif
