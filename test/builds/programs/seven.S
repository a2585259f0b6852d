// A function in assembly, with a preprocessor macro.
#define RESULT 7
    .globl seven
seven:
    mov $RESULT, %eax
    ret
    .section .note.GNU-stack, "", @progbits
