/* The constants and the inline functions of x86-64. Include arch/cpu.h instead. */
#ifndef LIBCLOSUREX_ARCH_X86_64_MACHINE_H
#define LIBCLOSUREX_ARCH_X86_64_MACHINE_H

#include <linux/audit.h>
#include <sys/auxv.h>

#define CX_CALL_NUMBERS "libclosurex/arch/x86_64/numbers.def"
#define CX_PAGE 4096UL
#define CX_USER_END 0x7ffffffff000UL
#define CX_UNTAGGED(address) (address)
#define CX_JUMP_REACH (1L << 31)
#define CX_VDSO_NAME(name) "__vdso_" name
#define CX_SYSCALL_LENGTH 2
#define CX_SYSCALL_CODE 0x050f
#define CX_RED_ZONE 128
#define CX_AUDIT_ARCH AUDIT_ARCH_X86_64
#define CX_LARGE_FILE 0x8000 /* which the kernel adds to every open's flags */
#define CX_ASAN_SHADOW(address) ((address) / 8 + 0x7fff8000)
#define CX_MSAN_SHADOW(address) ((address) ^ 0x500000000000)
#define CX_MSAN_ORIGINS(address) (CX_MSAN_SHADOW(address) + 0x100000000000)

enum { CX_CODE_SIZE = 96, CX_STUB_SIZE = 32, CX_NEAR_JUMP = 5, CX_KEPT_REGISTERS = 6 };
enum { CX_FIRST_LACKED_CALL = 0, CX_LACKED_CALLS = 0, CX_CAN_DISPATCH = true };

/* The body of a naked function whose code is written later. */
#define CX_ROOM_FOR_CODE __asm__(".fill %c0, 1, 0xcc" : : "i"(CX_CODE_SIZE))

static inline uintptr_t cx_thread_pointer(void) {
  uintptr_t pointer = 0;
  __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}

static inline uint64_t cx_cycles(void) { return __builtin_ia32_rdtsc(); }

/* The instruction cache follows stores by itself. */
static inline void cx_publish_code(uintptr_t start, size_t size) { (void)start, (void)size; }

/* A register that no signal frame holds, and that a program can set with no call. */
static inline bool cx_has_spare_register(void) { return getauxval(AT_HWCAP2) & 2; }

static inline void cx_set_spare_register(uintptr_t base) {
  __asm__ volatile("wrgsbase %0" : : "r"(base));
}

static inline uintptr_t cx_spare_register(void) {
  uintptr_t base = 0;
  __asm__ volatile("rdgsbase %0" : "=r"(base));
  return base;
}

/* These two need a key from pkey_alloc. */
static inline void cx_set_key_rights(uint32_t rights) {
  __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

static inline uint32_t cx_key_rights(void) {
  uint32_t rights = 0;
  __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
  return rights;
}

/* ---- Signal frames ---- */

#define CX_FRAME_PC(frame) (*(uintptr_t *)&(frame)->uc_mcontext.gregs[REG_RIP])
#define CX_FRAME_SP(frame) (*(uintptr_t *)&(frame)->uc_mcontext.gregs[REG_RSP])
/* At a function's first instruction. */
#define CX_FRAME_CALLER(frame) (*(const uintptr_t *)CX_FRAME_SP(frame))
/* The frame pointer, at which lie the previous one and a return address. */
#define CX_FRAME_RECORD(frame) ((const uintptr_t *)(frame)->uc_mcontext.gregs[REG_RBP])
#define CX_FRAME_ARG(frame, index)                                                                 \
  ((frame)->uc_mcontext.gregs[(int[]){REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9}[index]])
/* The registers that a function call keeps. */
#define CX_FRAME_KEPT(frame, index)                                                                \
  ((frame)->uc_mcontext.gregs[(int[]){REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15}[index]])

#define CX_FRAME_RESULT(frame) ((frame)->uc_mcontext.gregs[REG_RAX])

/* Code that is executable can be read, and the two bytes lie on one page but by rare chance. */
static inline bool cx_is_after_call(uintptr_t pc) {
  return pc % CX_PAGE < CX_SYSCALL_LENGTH ||
         *(const uint16_t *)(pc - CX_SYSCALL_LENGTH) == CX_SYSCALL_CODE;
}

#endif
