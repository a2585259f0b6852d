/* What assembly shares with C: mostly the fields of struct cx_gate, which code.c checks. */
#ifndef LIBCLOSUREX_ARCH_X86_64_GATE_H
#define LIBCLOSUREX_ARCH_X86_64_GATE_H

#define CX_TRACE_SIZE 3072 /* see cx_call_without_trace() */
#define CX_GATE_OPEN 0
#define CX_GATE_NOTES 8
#define CX_GATE_STACK 16
#define CX_GATE_PROGRAM_STACK 24
#define CX_GATE_HOOK 32
#define CX_GATE_WRAPPING 40
#define CX_GATE_BARRED_BY 1 /* a retired runner, which may have a filter of its own */
#define CX_FRAME_REGISTERS 40
#define CX_FRAME_FPU 224
#define CX_FPU_FEATURES 472 /* the kernel's note of what it has saved there */

#endif
