/* What each CPU's folder supplies. Nothing outside arch/ names a register or an instruction.
 *
 * A new CPU adds a folder that defines all that is declared here, and a line for its machine.h. */
#ifndef LIBCLOSUREX_ARCH_CPU_H
#define LIBCLOSUREX_ARCH_CPU_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "libclosurex/arch/gate.h"

#if defined(__x86_64__)
#include "libclosurex/arch/x86_64/machine.h"
#elif defined(__aarch64__)
#include "libclosurex/arch/aarch64/machine.h"
#endif

/* CX_PAGE, the size of a page, may be known only at run time. It is a multiple of this. */
#define CX_LEAST_PAGE 4096UL
#define CX_HUGE_PAGES (CX_PAGE / sizeof(void *)) /* so many pages make a huge one */

#pragma GCC visibility push(hidden)

/* ---- System calls ---- */

enum {
#define N(name) SYS_##name,
#define FROM(number, name) SYS_##name = (number),
#include CX_CALL_NUMBERS
#undef N
#undef FROM
};

/* Codes for arch_prctl, which the table of calls names whatever the CPU. */
enum { CX_ARCH_SET_FIRST = 0x1001, CX_ARCH_SET_LAST, CX_ARCH_GET_FIRST, CX_ARCH_GET_LAST };

/* One that the program makes. The gate fills in the first two fields, and the router the rest. */
struct cx_call {
  long number;
  unsigned long arg[6];
  uint32_t effects;
  enum { CX_MAIN_THREAD, CX_KEPT_THREAD, CX_OTHER_THREAD, CX_DESCENDANT } caller;
  pid_t reported; /* in the keeper, the caller's thread id; in a hook, 0 */
};

long cx_syscall(long number, long a, long b, long c, long d, long e, long f);

/* Newer CPUs lack the calls that have a more general successor, such as open and poll. These still
 * have names and numbers, which no program uses. */
static inline bool cx_lacks_call(long number) {
  /* NOLINTNEXTLINE(misc-redundant-expression): some CPUs lack none */
  return number >= CX_FIRST_LACKED_CALL && number < CX_FIRST_LACKED_CALL + CX_LACKED_CALLS;
}
/* Has `make` make the successor of such a call; null stands for cx_syscall(). */
long cx_make_successor(const struct cx_call *call, long (*make)(const struct cx_call *));

/* cx_syscall() for a call that we have chosen ourselves, and that the CPU may lack. */
__attribute__((always_inline)) static inline long cx_any_syscall(long number, long a, long b,
                                                                 long c, long d, long e, long f) {
  if (cx_lacks_call(number))
    return cx_make_successor(&(struct cx_call){.number = number, {a, b, c, d, e, f}}, NULL);
  return cx_syscall(number, a, b, c, d, e, f);
}

/* Every system call instruction that the watch lets pass lies between these two. */
extern const char cx_own_calls_start[], cx_own_calls_end[];
/* The one in cx_syscall(). */
extern const char cx_own_call[];
/* Makes a call as the program would: hooks, the watch and a traced start-up all see it. */
long cx_program_call(const struct cx_call *call);
/* A call that always reaches the keeper, or stops a traced start-up. It ends at cx_knock_end. */
long cx_knock(long request);
extern const char cx_knock_end[];
void cx_signal_return(void);

/* ---- The gate, through which a hooked call reaches C on a stack of ours ---- */

/* Calls `function` with the stack that it would have had, between two steps that leave no trace. */
struct cx_wrapping {
  void *return_address;
  void (*before)(void), (*function)(void), (*after)(void);
  char leftovers[CX_TRACE_SIZE];
};

struct cx_gate {
  uint32_t is_open;
  const uint32_t *notes; /* CX_GATE_BARRED_BY among them keeps it shut */
  void *stack, *program_stack;
  /* Returns true if it has served the call, with the result in call->number. */
  bool (*hook)(struct cx_call *call);
  struct cx_wrapping *wrapping;
  uintptr_t page_size, user_end; /* for a CPU on which they are no constants */
  void *clients[2];              /* see cx_client() */
};

#define CX_FIELD_AT(field, offset)                                                                 \
  _Static_assert(offsetof(struct cx_gate, field) == (offset), #offset)
CX_FIELD_AT(is_open, CX_GATE_OPEN);
CX_FIELD_AT(notes, CX_GATE_NOTES);
CX_FIELD_AT(stack, CX_GATE_STACK);
CX_FIELD_AT(program_stack, CX_GATE_PROGRAM_STACK);
CX_FIELD_AT(hook, CX_GATE_HOOK);
CX_FIELD_AT(wrapping, CX_GATE_WRAPPING);
_Static_assert(sizeof(struct cx_call) == 72, "the room that the gate leaves for it");

/* Lies in the code, where no overflow of the program reaches it. Null until it is patched. */
extern struct cx_gate *const volatile cx_gate_cell;
/* Not a function: cpu.S says how to enter it. */
void cx_gate(void);
/* Stand-ins for the sanitizers' own system call wrappers, and for the function of `wrapping`. */
void cx_gated_mmap(void), cx_gated_munmap(void), cx_gated_mprotect(void), cx_gated_madvise(void);
void cx_gated_gettid(void), cx_wrapped(void);

/* ---- Stacks and signal frames ---- */

/* Runs work(argument) on the stack that ends at `top`. */
void cx_call_on_stack(void (*work)(void *), void *argument, void *top);
/* Calls work(), then puts back the CX_TRACE_SIZE bytes below the stack pointer by way of `room`. */
void cx_call_without_trace(void (*work)(void), void *room);
/* Continues the program from a signal frame, and returns the value given to cx_go_back(). */
int cx_enter_program(const ucontext_t *frame, void **way_back);
/* The same with no call, and so with the signal mask and the signal stack left as they are. */
int cx_enter_program_at_once(const ucontext_t *frame, void **way_back);
bool cx_can_enter_at_once(const ucontext_t *frame);
/* Calls work(argument), and returns its value or the one given to cx_go_back(). */
int cx_call_with_way_back(int (*work)(void *), void **way_back, void *argument);
_Noreturn void cx_go_back(int value, void *way_back);
bool cx_has_shadow_stack(void);
/* For a frame that is just past a call: it makes the call again. */
void cx_frame_repeat_call(ucontext_t *frame, const struct cx_call *call);
/* For one that is at a call: it goes through the gate first. Where the gate needs registers that
 * the program may be using, they are kept in `room`, and the frame traps again on its way back.
 * With no room, such a frame stays as it is. */
struct cx_diversion {
  uintptr_t call, registers[2];
};
void cx_frame_divert(ucontext_t *frame, struct cx_diversion *room);
/* If it is at that second trap: puts it at the program's call again, or past one that was served.
 */
enum cx_return { CX_NOT_BACK, CX_BACK_UNSERVED, CX_BACK_SERVED };
enum cx_return cx_frame_come_back(ucontext_t *frame, const struct cx_diversion *room);
/* For one that is at a call, or diverted there: it goes on past it, with this result. */
void cx_frame_skip_call(ucontext_t *frame, long result);
/* Makes a call that starts a thread. That runs work(argument, sp) on the stack that ends at `top`;
 * `sp` is the stack pointer that the call gave it. */
long cx_start_thread(const struct cx_call *call, void (*work)(void *, uintptr_t), void *argument,
                     void *top);

/* ---- tripwire.c: learns of the calling thread's page faults with no system call ---- */

enum { CX_TRIPWIRE_PAGES = 4 };
/* Tries it on that many pages which have never been written. The rest are of use only if so. */
bool cx_tripwire_works(volatile char *untouched);
void cx_tripwire_set(void);
/* Whether the thread has since had no fault and no signal, and has not called cx_syscall(). */
bool cx_tripwire_is_whole(void);

/* ---- bytes.c: private copies, which no sanitizer intercepts ---- */

void cx_copy(void *to, const void *from, size_t size);
void cx_fill(void *to, int byte, size_t size);
static inline void cx_zero(void *to, size_t size) { cx_fill(to, 0, size); }
/* The number of leading bytes that are equal. */
size_t cx_common(const void *left, const void *right, size_t size);
/* Makes a page equal to `clean`, or zero if that is null. Returns whether it differed. `wide` needs
 * cx_has_wide_vectors(), and is not for hooks: the gate does not save those registers. */
bool cx_reset_page(void *page, const void *clean, bool wide);
bool cx_has_wide_vectors(void);

/* ---- Machine code ---- */

struct cx_code {
  uintptr_t address;
  size_t size;
  uint8_t bytes[CX_CODE_SIZE];
};

/* Encodes a jump from `at` to `target`, as short as the distance allows. */
struct cx_code cx_encode_jump(uintptr_t at, uintptr_t target);
/* Whether the function at its address is sure to go on past the jump that is to be put there. */
bool cx_has_room_for(struct cx_code jump);
/* Code for any address that does what `lost` did, then jumps past it. Empty if there is none. */
struct cx_code cx_move_prologue(struct cx_code lost);

/* An instruction that leads straight to a system call's own, which a jump to the gate can replace.
 */
struct cx_site {
  uintptr_t start, call;
  long number;    /* -1 if only known at run time */
  bool runs_once; /* what lies between the two cannot be repeated */
};

/* Finds the next place in [site->call + 1, end) that has the bytes of one. */
bool cx_find_site(struct cx_site *site, uintptr_t end);
/* Whether it is really one, in the function that lies in [function, end). */
bool cx_confirm_site(const struct cx_site *site, uintptr_t function, uintptr_t end);
/* The site's stub, for `address`; `gate` holds cx_gate's address. Empty if either is too far.
 * `retried` is -1, or the number of a call that it is to make again after EINTR. */
struct cx_code cx_encode_stub(const struct cx_site *site, long retried, uintptr_t address,
                              uintptr_t gate);
/* Whether the code has the bytes of an instruction that draws random bits. */
bool cx_may_draw_random_bits(const uint8_t *code, size_t size);
/* Whether the function's first instructions load this call's number. */
bool cx_loads_call_number(uintptr_t function, long number);

#pragma GCC visibility pop
#endif
