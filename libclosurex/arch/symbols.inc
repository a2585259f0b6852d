/* How each CPU's cpu.S defines a symbol that only the runtime sees. */
.macro label name
  .globl \name
  .hidden \name
\name:
.endm

.macro function name
  .p2align 4
  .type \name, %function
  label \name
.endm
