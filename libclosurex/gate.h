/* The fields of struct cx_state that the gate in cpu.S uses. state.c checks them. */
#ifndef LIBCLOSUREX_GATE_H
#define LIBCLOSUREX_GATE_H

#define CX_GATE_OPEN 0
#define CX_GATE_NOTES 8
#define CX_GATE_STACK 16
#define CX_GATE_PROGRAM_STACK 24
#define CX_GATE_BARRED_BY 7 /* a thread, a child or a spoiled runner */

#endif
