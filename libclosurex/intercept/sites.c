/* An instruction just before a system call's becomes a jump to a stub, which does its work and
 * enters the gate. A site that matches no pattern is left alone, and its calls are merely slower.
 */
#include "libclosurex/core/calls.h"
#include "libclosurex/intercept/intercept.h"

/* The kernel never fails these with EINTR, but waiting for the keeper can: they are made again. */
#define RETRIED                                                                                    \
  (CX_READS_PID | CX_SETS_CREDENTIALS | CX_READS_USAGE | CX_REPLACES_FD | CX_MAPS |                \
   CX_SETS_HANDLER | CX_SETS_SIGNAL_STACK | CX_SETS_TIMER | CX_SETS_UMASK | CX_SETS_ATTRIBUTE |    \
   CX_SETS_OPTION | CX_DISTURBS | CX_STARTS_TASK | CX_ENDS_TASK | CX_CHANGES_FILE |                \
   CX_MARKS_FILE | CX_LASTING)

enum { STUB_AREA = 768 * CX_STUB_SIZE, LONGEST_PATTERN = 128 };

static bool is_retried(long number) {
  uint32_t effects = cx_row_effects(number);
  if (!cx_call_name(number) || effects & CX_WAITS) return false;
  return effects & RETRIED || number == SYS_close || number == SYS_dup ||
         (effects & CX_NAMES_FILE && !(effects & CX_MAKES_FD));
}

/* From glibc 2.41, close shares one site with the calls that may wait. */
static long retried_at(const struct cx_site *site) {
  if (site->number < 0) return SYS_close;
  return !site->runs_once && is_retried(site->number) ? site->number : -1;
}

static bool is_worth_hooking(long number) {
  uint32_t effects = cx_possible_effects(number);
  return number < 0 || number == SYS_futex || (cx_has_daemon() && effects == CX_WAITS) ||
         (effects != CX_OUTSIDE && effects != CX_WAITS &&
          (!(cx_row_effects(number) & CX_LASTING) || is_retried(number)));
}

/* Above a static executable lies its heap, which must stay free to grow. */
static uintptr_t map_stub_area(const struct cx_library *libc) {
  if (!libc->is_executable) return cx_map_code_near(libc->code.end, STUB_AREA);
  return cx_map_code(libc->code.start < 64 * CX_MIB ? 16 * CX_PAGE : libc->code.start - 64 * CX_MIB,
                     STUB_AREA);
}

/* The gate's address is the area's first word. Every site is found before any is changed, since a
 * changed function can no longer be decoded. */
void cx_sites_hook(const struct cx_library *libc) {
  uintptr_t area = map_stub_area(libc), gate = (uintptr_t)cx_gate;
  uintptr_t starts[STUB_AREA / CX_STUB_SIZE]; /* 0 where a long stub goes on */
  size_t count = 1;
  if (!area || cx_patch_write(area, &gate, sizeof gate) < 0) return;
  long memory = cx_open("/proc/self/mem", O_RDWR);
  struct cx_site site = {.call = libc->code.start + LONGEST_PATTERN};
  while (count + CX_CODE_SIZE / CX_STUB_SIZE < CX_COUNT(starts) &&
         cx_find_site(&site, libc->code.end)) {
    struct cx_range function = cx_function_around(libc, site.start);
    uintptr_t place = area + count * CX_STUB_SIZE;
    if (!is_worth_hooking(site.number) || !function.start ||
        !cx_confirm_site(&site, function.start, function.end) ||
        cx_overlap((struct cx_range){site.call, site.call + 1},
                   (struct cx_range){(uintptr_t)cx_own_calls_start, (uintptr_t)cx_knock_end}))
      continue;
    struct cx_code stub = cx_encode_stub(&site, retried_at(&site), place, area);
    if (!stub.size || cx_patch_through(memory, &stub) < 0) continue;
    for (size_t at = 0; at < stub.size; at += CX_STUB_SIZE) starts[count++] = at ? 0 : site.start;
  }
  while (--count) {
    if (!starts[count]) continue;
    struct cx_code jump = cx_encode_jump(starts[count], area + count * CX_STUB_SIZE);
    if (jump.size == CX_NEAR_JUMP) cx_patch_through(memory, &jump);
  }
  if (memory >= 0) cx_sys(close, memory);
}
