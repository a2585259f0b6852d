/* Measures instructions. */
#ifndef LIBCLOSUREX_ARCH_X86_64_DECODE_H
#define LIBCLOSUREX_ARCH_X86_64_DECODE_H

#include "libclosurex/arch/cpu.h"

struct cx_instruction {
  size_t length;    /* 0 if the bytes are no instruction */
  bool is_relative; /* it does something else at another address */
};

struct cx_instruction cx_decode(const uint8_t *code);

#endif
