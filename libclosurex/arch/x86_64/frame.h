/* Places in a signal frame, which assembly shares with C and code.c checks. */
#ifndef LIBCLOSUREX_ARCH_X86_64_FRAME_H
#define LIBCLOSUREX_ARCH_X86_64_FRAME_H

#define CX_FRAME_REGISTERS 40
#define CX_FRAME_FPU 224
#define CX_FPU_FEATURES 472 /* the kernel's note of what it has saved there */

#endif
