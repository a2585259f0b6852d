/* What C cannot say: system call instructions, stack switches and the gate. See os.h, sites.c. */
#include <sys/syscall.h>

#include "libclosurex/gate.h"

.macro label name
  .globl \name
  .hidden \name
\name:
.endm

.macro function name
  .p2align 4
  .type \name, @function
  label \name
.endm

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

  .text

/* The address of our state. It lives in the code, where no overflow of the program reaches it. */
  .p2align 3
label cx_state_cell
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
  syscall
  ret
  .cfi_endproc

/* rt_sigreturn sets the registers, the FPU, the signal mask and the signal stack in one call. */
function cx_enter_program
  push_all rbx, rbp, r12, r13, r14, r15
  mov %rsp, (%rsi)
  mov %rdi, %rsp
label cx_signal_return
  mov $SYS_rt_sigreturn, %eax
  syscall
  ud2

label cx_own_calls_end

function cx_leave_program
  mov %edi, %eax
  mov %rsi, %rsp
  pop_all r15, r14, r13, r12, rbp, rbx
  ret

function cx_watched_syscall
  mov %rdi, %rax
  mov %rsi, %rdi
  mov %rdx, %rsi
  syscall
  ret

/* getpid, because a container's own filter lets it through. */
function cx_knock
  mov $SYS_getpid, %eax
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

/* cx_client(), for assembly: it changes only %rax. */
function cx_client_pointer
  mov cx_state_cell(%rip), %rax
  mov CX_STATE_CLIENT(%rax), %rax
  ret

function cx_thread_pointer
  mov %fs:0, %rax
  ret

function cx_has_shadow_stack
  xor %eax, %eax
  rdsspq %rax /* does nothing without one */
  test %rax, %rax
  setnz %al
  ret

/* Entered by a jump, with a system call's registers, and in %rcx the address of a `syscall`
 * instruction. Leaves to that instruction or, if cx_hook() has served the call, past it. Like the
 * instruction it changes only %rax, %rcx and %r11, and it leaves no trace on the program's stack. */
function cx_gate
  mov cx_state_cell(%rip), %r11
  testb $1, CX_GATE_OPEN(%r11)
  jz 2f
  mov CX_GATE_NOTES(%r11), %r11
  testb $CX_GATE_BARRED_BY, (%r11)
  jnz 2f
  mov cx_state_cell(%rip), %r11
  lock btrl $0, CX_GATE_OPEN(%r11)
  jnc 2f
  mov %rsp, CX_GATE_PROGRAM_STACK(%r11)
  mov CX_GATE_STACK(%r11), %rsp
  push_all rcx, r9, r8, r10, rdx, rsi, rdi, rax
  mov %rsp, %rdi
  sub $256, %rsp
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps %xmm\n, 16 * \n(%rsp)
  .endr
  call cx_hook
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps 16 * \n(%rsp), %xmm\n
  .endr
  add $256, %rsp
  movzbl %al, %r11d
  pop_all rax, rdi, rsi, rdx, r10, r8, r9, rcx
  lea (%rcx, %r11, 2), %rcx
  mov cx_state_cell(%rip), %r11
  mov CX_GATE_PROGRAM_STACK(%r11), %rsp
  movl $1, CX_GATE_OPEN(%r11)
2:
  jmp *%rcx

/* Stand-ins for the sanitizers' own system call wrappers. The third argument on is `int`. */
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

wrapper cx_gated_mmap, SYS_mmap
wrapper cx_gated_munmap, SYS_munmap
wrapper cx_gated_mprotect, SYS_mprotect
wrapper cx_gated_madvise, SYS_madvise

  .section .note.GNU-stack, "", @progbits
