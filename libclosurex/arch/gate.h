/* What assembly shares with C: mostly the fields of struct cx_gate, which cpu.h checks. */
#ifndef LIBCLOSUREX_ARCH_GATE_H
#define LIBCLOSUREX_ARCH_GATE_H

#define CX_TRACE_SIZE 3072 /* see cx_call_without_trace() */
#define CX_GATE_OPEN 0
#define CX_GATE_NOTES 8
#define CX_GATE_STACK 16
#define CX_GATE_PROGRAM_STACK 24
#define CX_GATE_HOOK 32
#define CX_GATE_WRAPPING 40
#define CX_GATE_BARRED_BY 1 /* a retired runner, which may have a filter of its own */

#endif
