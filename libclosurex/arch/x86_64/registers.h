/* The registers of a traced task on x86-64. Include arch/registers.h instead. */
#ifndef LIBCLOSUREX_ARCH_X86_64_REGISTERS_H
#define LIBCLOSUREX_ARCH_X86_64_REGISTERS_H

#define CX_FIRST_FOREIGN_CALL 0x40000000 /* x32's, which share our architecture's number */

enum { CX_WINDS_BACK_EARLY = false };

typedef struct user_regs_struct cx_registers;
typedef struct user_fpregs_struct cx_vector_registers;

#define CX_PC(registers) ((registers)->rip)
#define CX_SP(registers) ((registers)->rsp)
/* The call that the task is in, or -1. */
#define CX_CALL_NUMBER(registers) (*(long long *)&(registers)->orig_rax)
#define CX_CALL_RESULT(registers) (*(long long *)&(registers)->rax)
#define CX_NAMED_CALL(registers) CX_CALL_NUMBER(registers)

/* With PTRACE_GETREGSET or PTRACE_SETREGSET. */
static inline long cx_transfer_registers(pid_t id, int request, cx_registers *at) {
  return cx_transfer_set(id, request, NT_PRSTATUS, at, sizeof *at);
}

static inline struct cx_call cx_call_in(const cx_registers *at) {
  return (struct cx_call){.number = (long)at->orig_rax,
                          {at->rdi, at->rsi, at->rdx, at->r10, at->r8, at->r9}};
}

/* For a task that has entered a call: it makes this one instead. Returns 0 or -errno. */
static inline long cx_change_call(pid_t task, long number) {
  return cx_syscall(SYS_ptrace, PTRACE_POKEUSER, task, offsetof(cx_registers, orig_rax), number, 0,
                    0);
}

/* Has the task make a call with the instruction at `place`: the one that it has entered already, or
 * else its next. */
static inline void cx_aim_call(cx_registers *at, const struct cx_call *call, uintptr_t place,
                               bool has_entered) {
  const unsigned long *arg = call->arg;
  at->rdi = arg[0], at->rsi = arg[1], at->rdx = arg[2];
  at->r10 = arg[3], at->r8 = arg[4], at->r9 = arg[5];
  at->rax = call->number;
  at->orig_rax = has_entered ? call->number : -1;
  at->rip = place + (has_entered ? CX_SYSCALL_LENGTH : 0);
}

/* Has the task call a function that does not return, on the stack below what it uses. */
static inline void cx_aim_function(cx_registers *at, void (*function)(long), long argument) {
  at->rsp = ((at->rsp - CX_RED_ZONE) & ~15UL) - sizeof(void *);
  at->rip = (uintptr_t)function;
  at->rdi = argument;
  at->orig_rax = -1;
}

#endif
