/* The registers of a task that another process traces. Each CPU's folder supplies them. */
#ifndef LIBCLOSUREX_ARCH_REGISTERS_H
#define LIBCLOSUREX_ARCH_REGISTERS_H

#ifdef __x86_64__
#include "libclosurex/arch/x86_64/registers.h"
#endif

#endif
