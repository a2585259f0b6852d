/* What cpu.S shares with C: mostly fields of struct cx_state, which state.c checks. */
#ifndef LIBCLOSUREX_GATE_H
#define LIBCLOSUREX_GATE_H

#define CX_TRACE_SIZE 3072 /* see cx_call_without_trace() */
#define CX_GATE_OPEN 0
#define CX_GATE_NOTES 8
#define CX_GATE_STACK 16
#define CX_GATE_PROGRAM_STACK 24
#define CX_STATE_CLIENT 32
#define CX_GATE_BARRED_BY 7 /* a thread, a child or a spoiled runner */

#endif
