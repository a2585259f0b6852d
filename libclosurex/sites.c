/* Sends libc's and the sanitizers' system calls through the gate in cpu.S.
 *
 * An instruction just before a `syscall` becomes a jump to a stub, which does its work and enters
 * the gate. The `syscall` stays where it is, for unwinders and for code that jumps straight to it.
 * A site that matches none of the patterns is left alone, and its calls are merely slower. */
#include "libclosurex/cputime.h"
#include "libclosurex/hooks.h"
#include "libclosurex/patch.h"
#include "libclosurex/regions.h"
#include "libclosurex/seed/seed.h"
#include "libclosurex/state.h"

extern void _Exit(int status);
extern const char *gnu_get_libc_version(void);

#pragma GCC visibility push(hidden)
void cx_gated_mmap(void), cx_gated_munmap(void);
void cx_gated_mprotect(void), cx_gated_madvise(void);
#define SANITIZER(name, symbol) __attribute__((weak)) void name(void) __asm__(symbol)
SANITIZER(sanitizer_mmap, "_ZN11__sanitizer13internal_mmapEPvmiiiy");
SANITIZER(sanitizer_munmap, "_ZN11__sanitizer15internal_munmapEPvm");
SANITIZER(sanitizer_mprotect, "_ZN11__sanitizer17internal_mprotectEPvmi");
SANITIZER(sanitizer_madvise, "_ZN11__sanitizer16internal_madviseEmmi");
SANITIZER(sanitizer_clock, "_ZN11__sanitizer17MonotonicNanoTimeEv");
#pragma GCC visibility pop

enum {
  JUMP_LENGTH = 5,
  MOVES_LENGTH = 6,
  READ_LENGTH = 11,
  STUB_SIZE = 32,
  STUB_AREA = 4 * CX_PAGE
};

enum style {
  NOT_HOOKED,
  PLAIN,
  /* The kernel never fails this call with EINTR, but waiting for the keeper can: make it again. */
  RETRIED,
  READ,  /* cmpb $0, single_threaded(%rip); je ...; xor %eax, %eax; syscall */
  MOVES, /* two moves between registers, as in arc4random_buf() */
};

static enum style style_for_number(uint32_t number) {
  switch (number) {
  case SYS_access:
  case SYS_close:
  case SYS_fadvise64:
  case SYS_fcntl:
  case SYS_fstat:
  case SYS_futex:
  case SYS_getegid:
  case SYS_geteuid:
  case SYS_getgid:
  case SYS_getpid:
  case SYS_getrandom:
  case SYS_getuid:
  case SYS_ioctl:
  case SYS_lseek:
  case SYS_newfstatat:
  case SYS_openat:
  case SYS_pread64:
  case SYS_faccessat2:
  case SYS_getcwd:
  case SYS_gettid:
  case SYS_rt_sigprocmask:
  case SYS_statx:
  case SYS_sysinfo:
  case SYS_uname:
  case SYS_write:
  case SYS_writev: return PLAIN;
  case SYS_alarm:
  case SYS_brk:
  case SYS_chdir:
  case SYS_clone:
  case SYS_clone3:
  case SYS_dup:
  case SYS_dup2:
  case SYS_dup3:
  case SYS_execve:
  case SYS_fchdir:
  case SYS_getrusage:
  case SYS_madvise:
  case SYS_mmap:
  case SYS_mprotect:
  case SYS_mremap:
  case SYS_munmap:
  case SYS_prctl:
  case SYS_prlimit64:
  case SYS_rt_sigaction:
  case SYS_setitimer:
  case SYS_sigaltstack:
  case SYS_times:
  case SYS_umask:
  case SYS_vfork: return RETRIED;
  default: return NOT_HOOKED;
  }
}

static bool starts_with(const uint8_t *code, const char *bytes, size_t count) {
  return cx_common(code, bytes, count) == count;
}

/* `call` points at the two bytes of a `syscall`, or at what only looks like one. */
static enum style style_at(const uint8_t *call) {
  const uint8_t *code = call - JUMP_LENGTH;
  if (starts_with(call - READ_LENGTH, "\x80\x3d", 2) && starts_with(code, "\x00\x74", 2) &&
      starts_with(call - 2, "\x31\xc0", 2))
    return READ;
  if (starts_with(call - READ_LENGTH, "\x31\xd2\x48\x89\xde\x48\x89\xef\x44\x89\xc0", READ_LENGTH))
    return MOVES;
  if (starts_with(code, "\x48\x8b\x44\x24", 4)) return PLAIN;     /* mov n(%rsp), %rax */
  if (starts_with(code, "\x4c\x8b\x4c\x24\x08", 5)) return PLAIN; /* the end of syscall() */
  /* These could also be the last five bytes of a longer instruction. */
  bool prefixed = (code[-1] & 0xf0) == 0x40 || code[-1] == 0x66;
  bool displacement = code[-1] == 0x24 || code[-2] == 0xc7 || code[-2] == 0x81;
  if (prefixed || displacement) return NOT_HOOKED;
  if (code[0] == 0xbe && code[2] == 'T') return PLAIN; /* mov $TERMINAL_IOCTL, %esi */
  if (code[0] != 0xb8 || code[3] || code[4]) return NOT_HOOKED;
  return style_for_number(code[1] | code[2] << 8); /* mov $NUMBER, %eax */
}

struct stub {
  uintptr_t address;
  size_t size;
  uint8_t code[STUB_SIZE];
  bool out_of_reach;
};

static void put(struct stub *stub, const void *bytes, size_t count) {
  cx_copy(stub->code + stub->size, bytes, count);
  stub->size += count;
}

/* An instruction that names `target` relative to its own end, which is `after` bytes further. */
static void put_relative(struct stub *stub, const char *opcode, uintptr_t target, size_t after) {
  put(stub, opcode, cx_length(opcode));
  int64_t distance = (int64_t)(target - (stub->address + stub->size + sizeof(int32_t) + after));
  stub->out_of_reach |= distance != (int32_t)distance;
  put(stub, &distance, sizeof(int32_t));
}

static void put_read_preamble(struct stub *stub, const uint8_t *call) {
  int32_t distance = 0;
  cx_copy(&distance, call - READ_LENGTH + 2, sizeof distance);
  put_relative(stub, "\x80\x3d", (uintptr_t)(call - 4 + distance), 1);
  put(stub, "", 1);
  put_relative(stub, "\x0f\x84", (uintptr_t)(call - 2 + (int8_t)call[-3]), 0);
  put(stub, call - 2, 2);
}

/* The gate's address is the first word of `area`. */
static bool hook_site(const uint8_t *call, enum style style, uintptr_t area, uintptr_t address) {
  enum { OWN_CALL = 18 };
  struct stub stub = {.address = address};
  const uint8_t *site = call - (style == READ    ? READ_LENGTH
                                : style == MOVES ? MOVES_LENGTH
                                                 : JUMP_LENGTH);
  if (style == READ)
    put_read_preamble(&stub, call);
  else
    put(&stub, site, call - site);
  put_relative(&stub, "\x48\x8d\x0d", style == RETRIED ? address + OWN_CALL : (uintptr_t)call,
               0);                          /* lea, %rcx */
  put_relative(&stub, "\xff\x25", area, 0); /* jmp *gate */
  if (style == RETRIED) {
    put(&stub, "\x0f\x05\x48\x83\xf8\xfc\x74\xe6", 8); /* syscall; cmp $-EINTR, %rax; je stub */
    put_relative(&stub, "\xe9", (uintptr_t)call + CX_SYSCALL_LENGTH, 0);
  }
  uint8_t jump[JUMP_LENGTH];
  return !stub.out_of_reach && cx_encode_jump(jump, (uintptr_t)site, address) &&
         cx_patch_write(address, stub.code, stub.size) == 0 &&
         cx_patch_write((uintptr_t)site, jump, sizeof jump) == 0;
}

static bool is_static(struct cx_range libc) {
  return libc.start <= (uintptr_t)cx_gate && (uintptr_t)cx_gate < libc.end;
}

/* Maps room for stubs within a jump's reach of `code`, away from where other mappings will go. */
static uintptr_t map_stub_area(struct cx_range code) {
  static const long steps[] = {1, 2, 4, 8, 16, 24, -16, -24};
  for (size_t i = 0; i < CX_COUNT(steps); i++) {
    uintptr_t wanted = code.end + steps[i] * 64 * CX_MIB;
    /* Above a static executable lies its heap, which must stay free to grow. */
    if (is_static(code))
      wanted = code.start < 64 * CX_MIB ? 16 * CX_PAGE : code.start - 64 * CX_MIB;
    long area = cx_sys(mmap, wanted, STUB_AREA, PROT_READ | PROT_EXEC,
                       CX_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (!cx_failed(area)) return area;
  }
  return 0;
}

static void hook_sites(struct cx_range code) {
  uintptr_t area = map_stub_area(code), gate = (uintptr_t)cx_gate;
  if (!area || cx_patch_write(area, &gate, sizeof gate) < 0) return;
  uintptr_t stub = area + STUB_SIZE;
  const uint8_t *end = (const uint8_t *)code.end - CX_SYSCALL_LENGTH;
  for (const uint8_t *call = (const uint8_t *)code.start + READ_LENGTH; call <= end; call++) {
    enum style style = call[1] == 0x05 && call[0] == 0x0f ? style_at(call) : NOT_HOOKED;
    if (style != NOT_HOOKED && stub < area + STUB_AREA && hook_site(call, style, area, stub))
      stub += STUB_SIZE;
  }
}

/* A program may define _Exit itself; libc's is the one that loads exit_group's number. */
static bool is_libc_exit(uintptr_t function, struct cx_range code) {
  static const uint8_t number[] = {SYS_exit_group, 0, 0, 0};
  if (!cx_within((struct cx_range){function, function + 64}, code)) return false;
  for (uintptr_t at = function; at < function + 32; at++)
    if (cx_common((const void *)at, number, sizeof number) == sizeof number) return true;
  return false;
}

static bool replace(void (*function)(void), void (*replacement)(void)) {
  struct cx_detour detour;
  return function && cx_detour(&detour, (uintptr_t)function, (uintptr_t)replacement) == 0;
}

static struct cx_range libc_code(void) {
  return cx_mapping_around((uintptr_t)gnu_get_libc_version);
}

/* exit() runs every handler, flushes, and then calls this. So runs end exactly where they do under
 * the fork server. */
bool cx_hook_exit(void) {
  return is_libc_exit((uintptr_t)_Exit, libc_code()) &&
         replace((void (*)(void))_Exit, (void (*)(void))cx_exit);
}

/* A sanitizer's allocator reads the clock only to pace itself. Kept away from the vDSO, that does
 * not count as a start-up that has stored the time. */
static uint64_t sanitizer_nanos(void) { return cx_clock(CLOCK_MONOTONIC) * 1000; }

void cx_hooks_install(void) {
  struct cx_range libc = libc_code();
  if (libc.start) hook_sites(libc);
  /* clock() makes its call from inside the vDSO. In a static program it may be the program's own.
   */
  if (cx_within((struct cx_range){(uintptr_t)clock, (uintptr_t)clock + 1}, libc) &&
      !is_static(libc) && !cx_is_seeded())
    replace((void (*)(void))clock, (void (*)(void))cx_cputime_clock);
  if (!cx_is_seeded()) replace(sanitizer_clock, (void (*)(void))sanitizer_nanos);
  replace(sanitizer_mmap, cx_gated_mmap);
  replace(sanitizer_munmap, cx_gated_munmap);
  replace(sanitizer_mprotect, cx_gated_mprotect);
  replace(sanitizer_madvise, cx_gated_madvise);
}
