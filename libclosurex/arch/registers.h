/* The registers of a task that another process traces. Each CPU's folder supplies them. */
#ifndef LIBCLOSUREX_ARCH_REGISTERS_H
#define LIBCLOSUREX_ARCH_REGISTERS_H

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "libclosurex/arch/cpu.h"

static inline long cx_transfer_set(pid_t id, int request, int set, void *registers, size_t size) {
  return cx_syscall(SYS_ptrace, request, id, set, (long)&(struct iovec){registers, size}, 0, 0);
}

/* CX_WINDS_BACK_EARLY says that the kernel deals with an interrupted call before the tracer sees
 * the task stop, and not after. The task is then in no call: it is back at the call's instruction,
 * or past it with EINTR. */
#if defined(__x86_64__)
#include "libclosurex/arch/x86_64/registers.h"
#elif defined(__aarch64__)
#include "libclosurex/arch/aarch64/registers.h"
#endif

#endif
