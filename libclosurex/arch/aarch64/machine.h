/* The constants and the inline functions of aarch64. Include arch/cpu.h instead. */
#ifndef LIBCLOSUREX_ARCH_AARCH64_MACHINE_H
#define LIBCLOSUREX_ARCH_AARCH64_MACHINE_H

#include <linux/audit.h>

#define CX_CALL_NUMBERS "libclosurex/arch/aarch64/numbers.def"
#define CX_PAGE (1UL << cx_page_bits())
#define CX_USER_END cx_user_end()
#define CX_UNTAGGED(address) ((address) << 8 >> 8) /* the CPU and munmap ignore the top byte */
#define CX_JUMP_REACH (1L << 27)
#define CX_VDSO_NAME(name) "__kernel_" name
#define CX_SYSCALL_LENGTH 4
#define CX_SYSCALL_CODE 0xd4000001 /* svc #0 */
#define CX_RED_ZONE 0
#define CX_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define CX_LARGE_FILE 0x20000 /* which the kernel adds to every open's flags */
#define CX_ASAN_SHADOW(address) ((address) / 8 + (1UL << 36))
#define CX_MSAN_SHADOW(address) ((address) ^ 0xb00000000000) /* since LLVM 16 */
#define CX_MSAN_ORIGINS(address) (CX_MSAN_SHADOW(address) + 0x200000000000)
#if __clang_major__ < 16 /* whose MSan refuses to start with memory anywhere far from mmap's own   \
                          */
#define CX_PLACE_UNDER_MSAN 0x5000000000UL
#endif

enum { CX_CODE_SIZE = 128, CX_STUB_SIZE = 84, CX_NEAR_JUMP = 4, CX_KEPT_REGISTERS = 11 };
/* No kernel has syscall user dispatch here, and cx_frame_divert() would not do for sealed runs: it
 * relies on a second trap, which a broken seal would not give. */
enum { CX_FIRST_LACKED_CALL = 295, CX_LACKED_CALLS = 424 - 295, CX_CAN_DISPATCH = false };

/* The body of a naked function whose code is written later: CX_CODE_SIZE bytes that trap. */
#define CX_ROOM_FOR_CODE __asm__(".fill 32, 4, 0xd4200000")

/* The kernel chooses pages of 4, 16 or 64 KiB. */
__attribute__((const, visibility("hidden"))) unsigned cx_page_bits(void);
/* And addresses of 39 to 52 bits. */
__attribute__((const, visibility("hidden"))) uintptr_t cx_user_end(void);
/* After a store to code, and before it is run. */
__attribute__((visibility("hidden"))) void cx_publish_code(uintptr_t start, size_t size);

static inline uintptr_t cx_thread_pointer(void) {
  uintptr_t pointer = 0;
  __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
  return pointer;
}

/* The counter may tick as slowly as once in a microsecond, and a clock's rate is expected. */
static inline uint64_t cx_cycles(void) {
  uint64_t ticks = 0;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks << 7;
}

/* A register that no signal frame holds, and that a program can set with no call. */
static inline bool cx_has_spare_register(void) { return true; }

static inline void cx_set_spare_register(uintptr_t pointer) {
  __asm__ volatile("msr tpidr_el0, %0" : : "r"(pointer));
}

static inline uintptr_t cx_spare_register(void) { return cx_thread_pointer(); }

/* Only sealed runs use protection keys, and those need dispatch. */
static inline void cx_set_key_rights(uint32_t rights) { (void)rights, __builtin_trap(); }
static inline uint32_t cx_key_rights(void) { __builtin_trap(); }

/* ---- Signal frames ---- */

#define CX_FRAME_PC(frame) (*(uintptr_t *)&(frame)->uc_mcontext.pc)
#define CX_FRAME_SP(frame) (*(uintptr_t *)&(frame)->uc_mcontext.sp)
/* At a function's first instruction. */
#define CX_FRAME_CALLER(frame) ((uintptr_t)(frame)->uc_mcontext.regs[30])
/* The frame pointer, at which lie the previous one and a return address. */
#define CX_FRAME_RECORD(frame) ((const uintptr_t *)(frame)->uc_mcontext.regs[29])
#define CX_FRAME_ARG(frame, index) (*(long long *)&(frame)->uc_mcontext.regs[index])
/* The registers that a function call keeps. */
#define CX_FRAME_KEPT(frame, index) CX_FRAME_ARG(frame, 19 + (index))
/* It takes the place of the first argument. */
#define CX_FRAME_RESULT(frame) CX_FRAME_ARG(frame, 0)

/* Code that is executable can be read, and the instruction lies on the page but by rare chance. */
static inline bool cx_is_after_call(uintptr_t pc) {
  return pc % CX_PAGE == 0 || *(const uint32_t *)(pc - CX_SYSCALL_LENGTH) == CX_SYSCALL_CODE;
}

#endif
