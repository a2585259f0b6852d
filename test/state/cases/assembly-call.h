// System calls by number, through syscall() or by an instruction that no hook has seen; and what
// else depends on the CPU.
#ifndef ASSEMBLY_CALL_H
#define ASSEMBLY_CALL_H

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "page.h"

typedef long call_maker(long number, ...);

static long by_instruction(long number, ...) {
  long a[6], result;
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
  va_end(list);
#ifdef __aarch64__
  // The kernel keeps x16 and x17, which the runtime borrows.
  register long x0 __asm__("x0") = a[0], x1 __asm__("x1") = a[1], x2 __asm__("x2") = a[2],
                   x3 __asm__("x3") = a[3], x4 __asm__("x4") = a[4], x5 __asm__("x5") = a[5],
                   x8 __asm__("x8") = number, x16 __asm__("x16") = 16, x17 __asm__("x17") = 17;
  __asm__ volatile("svc 0"
                   : "+r"(x0), "+r"(x16), "+r"(x17)
                   : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                   : "memory");
  result = x0;
  if (x16 != 16 || x17 != 17) __builtin_trap();
#else
  register long r10 __asm__("r10") = a[3], r8 __asm__("r8") = a[4], r9 __asm__("r9") = a[5];
  __asm__ volatile("syscall"
                   : "=a"(result)
                   : "a"(number), "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
#endif
  if (result >= 0 || result < -4095) return result;
  errno = -result;
  return -1;
}

#ifndef SYS_open
#define LACKS_OLD_CALLS
enum { SYS_alarm = -100, SYS_dup2, SYS_mkdir, SYS_open, SYS_symlink };
#endif

static long call_by(call_maker *make, long number, ...) {
  long a[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
  va_end(list);
#ifdef LACKS_OLD_CALLS
  struct itimerval timer = {.it_value.tv_sec = (unsigned)a[0]}, old = {0};
  switch (number) {
  case SYS_alarm: return make(SYS_setitimer, ITIMER_REAL, &timer, &old) ?: old.it_value.tv_sec;
  case SYS_dup2:
    if ((int)a[0] == (int)a[1]) return make(SYS_fcntl, a[0], F_GETFD) < 0 ? -1 : (int)a[1];
    return make(SYS_dup3, a[0], a[1], 0);
  case SYS_mkdir: return make(SYS_mkdirat, AT_FDCWD, a[0], a[1]);
  case SYS_open: return make(SYS_openat, AT_FDCWD, a[0], a[1], a[2]);
  case SYS_symlink: return make(SYS_symlinkat, a[0], AT_FDCWD, a[1]);
  }
#endif
  return make(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

#define assembly_call(...) call_by(by_instruction, __VA_ARGS__)

// A clock that is read with no call.
static inline unsigned long cpu_ticks(void) {
#ifdef __aarch64__
  unsigned long ticks;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks * 64;
#else
  return __builtin_ia32_rdtsc();
#endif
}

#endif
