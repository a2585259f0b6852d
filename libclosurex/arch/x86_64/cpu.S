/* What C cannot say: system call instructions, stack switches and the gate. See arch/cpu.h. */
#include <asm/unistd.h>

#include "libclosurex/arch/gate.h"
#include "libclosurex/arch/symbols.inc"
#include "libclosurex/arch/x86_64/frame.h"

.macro push_all registers:vararg
  .irp register, \registers
  push %\register
  .endr
.endm

.macro pop_all registers:vararg
  .irp register, \registers
  pop %\register
  .endr
.endm

/* From the struct cx_call at %rdi. */
.macro load_call
  mov (%rdi), %rax
  mov 16(%rdi), %rsi
  mov 24(%rdi), %rdx
  mov 32(%rdi), %r10
  mov 40(%rdi), %r8
  mov 48(%rdi), %r9
  mov 8(%rdi), %rdi
.endm

  .text

  .p2align 3
label cx_gate_cell
  .quad 0

label cx_own_calls_start

function cx_syscall
  .cfi_startproc
  mov %rdi, %rax
  mov %rsi, %rdi
  mov %rdx, %rsi
  mov %rcx, %rdx
  mov %r8, %r10
  mov %r9, %r8
  mov 8(%rsp), %r9
  xor %ecx, %ecx
  mov %ecx, %es /* cuts the tripwire */
label cx_own_call
  syscall
  ret
  .cfi_endproc

/* rt_sigreturn sets the registers, the FPU, the signal mask and the signal stack in one call. */
function cx_enter_program
  push_all rbx, rbp, r12, r13, r14, r15
  mov %rsp, (%rsi)
  mov %rdi, %rsp
label cx_signal_return
  mov $__NR_rt_sigreturn, %eax
  syscall
  ud2

function cx_start_thread
  push_all r12, r13, r14
  mov %rsi, %r12
  mov %rdx, %r13
  mov %rcx, %r14
  load_call
  syscall
  test %rax, %rax
  jnz 1f
  mov %r13, %rdi
  mov %rsp, %rsi
  mov %r14, %rsp
  call *%r12
1:
  pop_all r14, r13, r12
  ret

label cx_own_calls_end

/* The same with no call, but %r11 is lost. The offsets are those of ucontext_t. `iretq` would keep
 * it, but makes a guest's kernel fail under QEMU 7.2. */
function cx_enter_program_at_once
  push_all rbx, rbp, r12, r13, r14, r15
  mov %rsp, (%rsi)
  mov CX_FRAME_FPU(%rdi), %rcx
  mov CX_FPU_FEATURES(%rcx), %eax
  mov CX_FPU_FEATURES + 4(%rcx), %edx
  xrstor64 (%rcx)
  pushq CX_FRAME_REGISTERS + 8 * 17(%rdi)
  popfq
  .set place, CX_FRAME_REGISTERS
  .irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp
  .ifnc \register, rdi
  mov place(%rdi), %\register
  .endif
  .set place, place + 8
  .endr
  mov CX_FRAME_REGISTERS + 8 * 16(%rdi), %r11
  mov CX_FRAME_REGISTERS + 8 * 8(%rdi), %rdi
  jmp *%r11

function cx_call_with_way_back
  push_all rbx, rbp, r12, r13, r14, r15
  mov %rsp, (%rsi)
  mov %rdi, %rax
  mov %rdx, %rdi
  push %rsi
  call *%rax
  pop %rsi
  mov %eax, %edi
  mov %rsp, %rsi
label cx_go_back
  mov %edi, %eax
  mov %rsi, %rsp
  pop_all r15, r14, r13, r12, rbp, rbx
  ret

function cx_program_call
  .cfi_startproc
  load_call
  lea 1f(%rip), %rcx
  jmp cx_gate
1:
  syscall
  ret
  .cfi_endproc

/* getpid, because a container's own filter lets it through. */
function cx_knock
  mov $__NR_getpid, %eax
  syscall
label cx_knock_end
  ret

function cx_call_on_stack
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  mov %rdi, %rax
  mov %rsi, %rdi
  call *%rax
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc

function cx_call_without_trace
  .cfi_startproc
  mov %rsi, %r8
  mov %rdi, %rax
  mov %rsi, %rdi
  lea -CX_TRACE_SIZE(%rsp), %rsi
  mov $CX_TRACE_SIZE, %ecx
  rep movsb
  push %r8
  .cfi_adjust_cfa_offset 8
  call *%rax
  pop %rsi
  .cfi_adjust_cfa_offset -8
  lea -CX_TRACE_SIZE(%rsp), %rdi
  mov $CX_TRACE_SIZE, %ecx
  rep movsb
  ret
  .cfi_endproc

.macro load_wrapping
  mov cx_gate_cell(%rip), %rax
  mov CX_GATE_WRAPPING(%rax), %rax
.endm

function cx_wrapped
  load_wrapping
  pop (%rax)
  mov 8(%rax), %rdi
  lea 32(%rax), %rsi
  call cx_call_without_trace
  load_wrapping
  call *16(%rax)
  load_wrapping
  push (%rax)
  mov 24(%rax), %rdi
  lea 32(%rax), %rsi
  jmp cx_call_without_trace

function cx_has_shadow_stack
  xor %eax, %eax
  rdsspq %rax /* does nothing without one */
  test %rax, %rax
  setnz %al
  ret

/* Entered by a jump, with a system call's registers, and in %rcx the address of a `syscall`
 * instruction. Leaves to that instruction or, if the hook has served the call, past it. Like the
 * instruction it changes only %rax, %rcx and %r11, and it leaves no trace on the program's stack. */
function cx_gate
  mov cx_gate_cell(%rip), %r11
  test %r11, %r11
  jz 2f
  testb $1, CX_GATE_OPEN(%r11)
  jz 2f
  mov CX_GATE_NOTES(%r11), %r11
  testb $CX_GATE_BARRED_BY, (%r11)
  jnz 2f
  mov cx_gate_cell(%rip), %r11
  lock btrl $0, CX_GATE_OPEN(%r11)
  jnc 2f
  mov %rsp, CX_GATE_PROGRAM_STACK(%r11)
  mov CX_GATE_STACK(%r11), %rsp
  push %rcx
  sub $16, %rsp /* the rest of struct cx_call */
  push_all r9, r8, r10, rdx, rsi, rdi, rax
  mov %rsp, %rdi
  sub $256, %rsp
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps %xmm\n, 16 * \n(%rsp)
  .endr
  call *CX_GATE_HOOK(%r11)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps 16 * \n(%rsp), %xmm\n
  .endr
  add $256, %rsp
  movzbl %al, %r11d
  pop_all rax, rdi, rsi, rdx, r10, r8, r9
  mov 16(%rsp), %rcx
  lea (%rcx, %r11, 2), %rcx
  mov cx_gate_cell(%rip), %r11
  mov CX_GATE_PROGRAM_STACK(%r11), %rsp
  movl $1, CX_GATE_OPEN(%r11)
2:
  jmp *%rcx

/* The third argument on is `int`. */
.macro wrapper name, number
function \name
  .cfi_startproc
  movslq %edx, %rdx
  movslq %ecx, %r10
  movslq %r8d, %r8
1:
  mov $\number, %eax
  lea 2f(%rip), %rcx
  jmp cx_gate
2:
  syscall
  cmp $-4, %rax /* EINTR */
  je 1b
  ret
  .cfi_endproc
.endm

wrapper cx_gated_mmap, __NR_mmap
wrapper cx_gated_munmap, __NR_munmap
wrapper cx_gated_mprotect, __NR_mprotect
wrapper cx_gated_madvise, __NR_madvise
wrapper cx_gated_gettid, __NR_gettid

  .section .note.GNU-stack, "", @progbits
