/* Sends libc's and the sanitizers' system calls through the gate in cpu.S.
 *
 * A hook only saves time. A call that misses it, or that it declines, goes to the kernel from an
 * address that the watch does not exempt, and so reaches the keeper.
 *
 * libc makes most calls as `mov $NUMBER, %eax; syscall`. The `mov` becomes a jump to a stub, and
 * the `syscall` stays where it is, for any code that jumps straight to it. */
#include "libclosurex/hooks.h"
#include "libclosurex/fds.h"
#include "libclosurex/mappings.h"
#include "libclosurex/patch.h"
#include "libclosurex/regions.h"
#include "libclosurex/state.h"
#include "libclosurex/watch.h"

extern void _Exit(int status);
extern const char *gnu_get_libc_version(void);

#pragma GCC visibility push(hidden)
void cx_gate(void), cx_gated_mmap(void), cx_gated_munmap(void);
void cx_gated_mprotect(void), cx_gated_madvise(void);
#define SANITIZER(name, symbol) __attribute__((weak)) void name(void) __asm__(symbol)
SANITIZER(sanitizer_mmap, "_ZN11__sanitizer13internal_mmapEPvmiiiy");
SANITIZER(sanitizer_munmap, "_ZN11__sanitizer15internal_munmapEPvm");
SANITIZER(sanitizer_mprotect, "_ZN11__sanitizer17internal_mprotectEPvmi");
SANITIZER(sanitizer_madvise, "_ZN11__sanitizer16internal_madviseEmmi");
#pragma GCC visibility pop

enum { MOV_LENGTH = 5, SITE_LENGTH = MOV_LENGTH + CX_SYSCALL_LENGTH };
enum { STUB_SIZE = 32, STUB_AREA = 2 * CX_PAGE };

enum style {
  NOT_HOOKED,
  PLAIN,
  /* The kernel never fails this call with EINTR, but waiting for the keeper can: make it again. */
  RETRIED,
};

static enum style style_of(uint32_t number) {
  switch (number) {
  case SYS_close:
  case SYS_getpid:
  case SYS_write: return PLAIN;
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

/* The number of the call made at `code`, or -1 if this may not be the start of such a pair. */
static long number_at(const uint8_t *code) {
  if (code[0] != 0xb8 || code[3] || code[4] || code[5] != 0x0f || code[6] != 0x05) return -1;
  bool prefixed = (code[-1] & 0xf0) == 0x40 || code[-1] == 0x66;
  bool displacement = code[-1] == 0x24 || code[-2] == 0xc7 || code[-2] == 0x81;
  return prefixed || displacement ? -1 : code[1] | code[2] << 8;
}

static void put_distance(uint8_t *code, uintptr_t next, uintptr_t target) {
  int32_t distance = (int32_t)(target - next);
  cx_copy(code, &distance, sizeof distance);
}

/*  0: mov $NUMBER, %eax      18: syscall          (RETRIED only; PLAIN uses the site's own)
 *  5: lea SYSCALL, %rcx      20: cmp $-EINTR, %rax
 * 12: jmp *(area)            24: je 0
 *                            26: jmp past the site */
static bool hook_site(uintptr_t site, enum style style, uintptr_t area, uintptr_t stub) {
  uint8_t jump[MOV_LENGTH];
  uint8_t code[STUB_SIZE] = {[5] = 0x48,  0x8d, 0x0d, [12] = 0xff, 0x25, [18] = 0x0f, 0x05,
                             [20] = 0x48, 0x83, 0xf8, 0xfc,        0x74, 0xe6};
  cx_copy(code, (const void *)site, MOV_LENGTH);
  put_distance(code + 8, stub + 12, style == RETRIED ? stub + 18 : site + MOV_LENGTH);
  put_distance(code + 14, stub + 18, area);
  return cx_encode_jump(code + 26, stub + 26, site + SITE_LENGTH) &&
         cx_encode_jump(jump, site, stub) && cx_patch_write(stub, code, sizeof code) == 0 &&
         cx_patch_write(site, jump, sizeof jump) == 0;
}

/* Maps room for stubs within a jump's reach of `code`, away from where other mappings will go. */
static uintptr_t map_stub_area(struct cx_range code) {
  static const long steps[] = {1, 2, 4, 8, 16, 24, -16, -24};
  /* Above a static executable lies its heap, which must stay free to grow. */
  bool is_static = code.start <= (uintptr_t)cx_gate && (uintptr_t)cx_gate < code.end;
  for (size_t i = 0; i < CX_COUNT(steps); i++) {
    uintptr_t wanted = code.end + steps[i] * 64 * CX_MIB;
    if (is_static) wanted = code.start < 64 * CX_MIB ? 16 * CX_PAGE : code.start - 64 * CX_MIB;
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
  for (uintptr_t site = code.start + 2; site + SITE_LENGTH <= code.end; site++) {
    if (((const uint8_t *)site)[MOV_LENGTH + 1] != 0x05) continue;
    long number = number_at((const uint8_t *)site);
    enum style style = number < 0 ? NOT_HOOKED : style_of(number);
    if (style != NOT_HOOKED && stub < area + STUB_AREA && hook_site(site, style, area, stub))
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

void cx_hooks_install(void) {
  struct cx_range libc = libc_code();
  if (libc.start) hook_sites(libc);
  replace(sanitizer_mmap, cx_gated_mmap);
  replace(sanitizer_munmap, cx_gated_munmap);
  replace(sanitizer_mprotect, cx_gated_mprotect);
  replace(sanitizer_madvise, cx_gated_madvise);
}

static bool serve(const struct cx_call *call, long *result) {
  switch (call->number) {
  case SYS_write:
    *result = (long)call->arg[2];
    return call->arg[2] < CX_GIB && cx_fds_is_null((int)call->arg[0]);
  case SYS_brk:
  case SYS_madvise:
  case SYS_mmap:
  case SYS_mprotect:
  case SYS_mremap:
  case SYS_munmap: return cx_mappings_serve(call, result);
  case SYS_close:
    if (!cx_fds_find(call->arg[0])) return false;
    break;
  case SYS_alarm:
  case SYS_chdir:
  case SYS_fchdir:
  case SYS_rt_sigaction:
  case SYS_setitimer:
  case SYS_umask: break;
  default: return false;
  }
  cx_watch_note(call);
  *result = cx_make_call(call);
  return true;
}

bool cx_hook(struct cx_call *call) {
  struct cx_state *state = cx_state();
  long result = 0;
  if (call->number == SYS_getpid) state->asked_for_pid = true;
  if (!state->running || state->generation != state->shared->generation || !serve(call, &result))
    return false;
  call->number = result;
  return true;
}
