/* What C cannot say: system call instructions, stack switches and the gate. See arch/cpu.h. */
#include <asm/unistd.h>

#include "libclosurex/arch/gate.h"
#include "libclosurex/arch/symbols.inc"

#define SIGINFO_SIZE 128 /* which lies just below a signal frame */

/* With ldp or stp: the registers that a function call keeps, in 160 bytes at the stack pointer. */
.macro each_kept move
  \move x29, x30, [sp]
  \move x19, x20, [sp, 16]
  \move x21, x22, [sp, 32]
  \move x23, x24, [sp, 48]
  \move x25, x26, [sp, 64]
  \move x27, x28, [sp, 80]
  \move d8, d9, [sp, 96]
  \move d10, d11, [sp, 112]
  \move d12, d13, [sp, 128]
  \move d14, d15, [sp, 144]
.endm

/* For cx_go_back(), by way of the pointer in x1. */
.macro leave_way_back
  sub sp, sp, 160
  each_kept stp
  mov x9, sp
  str x9, [x1]
.endm

/* From the struct cx_call at x0. */
.macro load_call
  ldp x4, x5, [x0, 40]
  ldp x2, x3, [x0, 24]
  ldr x8, [x0]
  ldp x0, x1, [x0, 8]
.endm

  .text

  .p2align 3
label cx_gate_cell
  .quad 0

label cx_own_calls_start

function cx_syscall
  .cfi_startproc
  mov x8, x0
  mov x0, x1
  mov x1, x2
  mov x2, x3
  mov x3, x4
  mov x4, x5
  mov x5, x6
label cx_own_call
  svc 0
  ret
  .cfi_endproc

/* rt_sigreturn sets the registers, the FPU, the signal mask and the signal stack in one call. No
 * jump can stand in for it, since none leaves every register free. */
function cx_enter_program
label cx_enter_program_at_once
  leave_way_back
  sub sp, x0, SIGINFO_SIZE
label cx_signal_return
  mov x8, __NR_rt_sigreturn
  svc 0
  brk 0

function cx_start_thread
  mov x9, x1
  mov x10, x2
  mov x11, x3
  load_call
  svc 0
  cbnz x0, 1f
  mov x0, x10
  mov x1, sp
  mov sp, x11
  blr x9
1:
  ret

label cx_own_calls_end

function cx_call_with_way_back
  leave_way_back
  mov x9, x0
  mov x0, x2
  blr x9
  mov x1, sp
label cx_go_back
  mov sp, x1
  each_kept ldp
  add sp, sp, 160
  ret

/* See successors.c. */
function cx_gated_call
  .cfi_startproc
  load_call
  adr x17, 1f
  b cx_gate
1:
  svc 0
  ret
  .cfi_endproc

/* See cx_frame_divert(). Neither call is made. */
function cx_second_trap
  svc 0
  svc 0
  brk 0

/* getpid, because a container's own filter lets it through. */
function cx_knock
  mov x8, __NR_getpid
  svc 0
label cx_knock_end
  ret

function cx_call_on_stack
  .cfi_startproc
  stp x29, x30, [sp, -16]!
  mov x29, sp
  .cfi_def_cfa x29, 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov sp, x2
  mov x9, x0
  mov x0, x1
  blr x9
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc

.macro copy_trace to, from
  mov x10, CX_TRACE_SIZE
1:
  subs x10, x10, 16
  ldr q0, [\from, x10]
  str q0, [\to, x10]
  b.ne 1b
.endm

function cx_call_without_trace
  .cfi_startproc
  sub x9, sp, CX_TRACE_SIZE
  copy_trace x1, x9
  stp x1, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x30, -8
  blr x0
  ldp x1, x30, [sp], 16
  .cfi_def_cfa_offset 0
  .cfi_restore x30
  sub x9, sp, CX_TRACE_SIZE
  copy_trace x9, x1
  ret
  .cfi_endproc

.macro load_wrapping
  ldr x9, cx_gate_cell
  ldr x9, [x9, CX_GATE_WRAPPING]
.endm

function cx_wrapped
  load_wrapping
  str x30, [x9]
  ldr x0, [x9, 8]
  add x1, x9, 32
  bl cx_call_without_trace
  load_wrapping
  ldr x9, [x9, 16]
  blr x9
  load_wrapping
  ldr x30, [x9]
  ldr x0, [x9, 24]
  add x1, x9, 32
  b cx_call_without_trace

function cx_has_shadow_stack
  mov x16, 1
  hint 40 /* chkfeat, which clears the bit if there is one, and does nothing on an older CPU */
  eor x0, x16, 1
  ret

/* With ldp or stp: the gate's frame, which begins with a struct cx_call. */
#define GATE_FRAME (176 + 32 * 16)
.macro each_changed move
  \move x8, x0, [sp]
  \move x1, x2, [sp, 16]
  \move x3, x4, [sp, 32]
  \move x5, x6, [sp, 48]
  \move x6, x7, [sp, 80]
  \move x9, x10, [sp, 96]
  \move x11, x12, [sp, 112]
  \move x13, x14, [sp, 128]
  \move x15, x18, [sp, 144]
  \move q0, q1, [sp, 176]
  \move q2, q3, [sp, 208]
  \move q4, q5, [sp, 240]
  \move q6, q7, [sp, 272]
  \move q8, q9, [sp, 304]
  \move q10, q11, [sp, 336]
  \move q12, q13, [sp, 368]
  \move q14, q15, [sp, 400]
  \move q16, q17, [sp, 432]
  \move q18, q19, [sp, 464]
  \move q20, q21, [sp, 496]
  \move q22, q23, [sp, 528]
  \move q24, q25, [sp, 560]
  \move q26, q27, [sp, 592]
  \move q28, q29, [sp, 624]
  \move q30, q31, [sp, 656]
.endm

/* Entered by a jump, with a system call's registers, and in x17 the address of an instruction that
 * makes the call. Leaves to that instruction or, if the hook has served the call, past it. Besides
 * the result it changes only x16 and x17, and it leaves no trace on the program's stack. Taking the
 * gate needs both, so meanwhile x8 holds the address as well as the number. */
function cx_gate
  lsr x16, x8, 12
  cbnz x16, 3f
  ldr x16, cx_gate_cell
  cbz x16, 3f
  orr x8, x8, x17, lsl 12
  ldr x17, [x16, CX_GATE_NOTES]
  ldr w17, [x17]
  and w17, w17, CX_GATE_BARRED_BY
  cbnz w17, 2f
1:
  ldaxr w17, [x16, CX_GATE_OPEN]
  tbz w17, 0, 2f
  stxr w17, wzr, [x16, CX_GATE_OPEN]
  cbnz w17, 1b
  mov x17, sp
  str x17, [x16, CX_GATE_PROGRAM_STACK]
  ldr x17, [x16, CX_GATE_STACK]
  sub sp, x17, GATE_FRAME + 16
  str x8, [sp, GATE_FRAME]
  and x8, x8, 0xfff
  each_changed stp
  mrs x17, nzcv
  stp x17, x30, [sp, 160]
  mov x0, sp
  ldr x16, [x16, CX_GATE_HOOK]
  blr x16
  and x16, x0, 1
  ldp x17, x30, [sp, 160]
  msr nzcv, x17
  each_changed ldp
  mov x17, x8 /* the result, if there is one */
  ldr x8, [sp, GATE_FRAME]
  add x8, x8, x16, lsl 14
  cbz x16, 1f
  mov x0, x17
1:
  ldr x16, cx_gate_cell
  ldr x17, [x16, CX_GATE_PROGRAM_STACK]
  mov sp, x17
  mov w17, 1
  stlr w17, [x16, CX_GATE_OPEN]
2:
  lsr x17, x8, 12
  and x8, x8, 0xfff
3:
  br x17

/* The third argument on is `int`. */
.macro wrapper name, number
function \name
  .cfi_startproc
  sxtw x2, w2
  sxtw x3, w3
  sxtw x4, w4
  mov x8, \number
  mov x9, x0
1:
  mov x0, x9
  adr x17, 2f
  b cx_gate
2:
  svc 0
  cmn x0, 4 /* EINTR */
  b.eq 1b
  ret
  .cfi_endproc
.endm

wrapper cx_gated_mmap, __NR_mmap
wrapper cx_gated_munmap, __NR_munmap
wrapper cx_gated_mprotect, __NR_mprotect
wrapper cx_gated_madvise, __NR_madvise
wrapper cx_gated_gettid, __NR_gettid

  .section .note.GNU-stack, "", %progbits
