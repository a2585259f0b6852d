/* At exit, ASan takes the guards off every global variable, string constants included, with a call
 * of memset() for each. That can be a tenth of a run. This clears the same bytes in bulk. */
#include "libclosurex/intercept/intercept.h"

/* The compiler's description of one, in version 8 of ASan's interface. */
struct global {
  uintptr_t start, size, size_with_guard;
  uintptr_t unused[4];
  uintptr_t is_registered; /* the address of a flag, or 0 or -1 for none */
};

typedef void unregisterer(const struct global *globals, size_t count);

extern unregisterer __asan_unregister_globals __attribute__((weak));
extern void __asan_version_mismatch_check_v8(void) __attribute__((weak));
extern void __asan_get_shadow_mapping(size_t *scale, size_t *offset) __attribute__((weak));
extern const char __ehdr_start[] __attribute__((weak, visibility("hidden")));
extern const char _end[] __attribute__((weak));
extern char **__environ;

/* One byte of shadow stands for eight. ASan pads each variable to whole words of it. */
typedef uint32_t shadow_word;
enum { SCALE = 3, PADDING = sizeof(shadow_word) << SCALE, LARGEST = 2048 };

__attribute__((naked)) static void original(const struct global *globals, size_t count) {
  CX_ROOM_FOR_CODE;
}

/* Some of ASan's options leave variables unguarded. A library may be loaded again, and so needs all
 * that ASan does. */
static bool are_plain(const struct global *globals, size_t count, size_t offset) {
  uintptr_t place = (uintptr_t)globals;
  return count && place >= (uintptr_t)__ehdr_start && place < (uintptr_t)_end &&
         *(const char *)(((globals->start + globals->size_with_guard - 1) >> SCALE) + offset);
}

static void clear_shadow(struct cx_range range, size_t offset) {
  volatile shadow_word *shadow = (shadow_word *)((range.start >> SCALE) + offset);
  if (cx_size(range) > LARGEST || cx_size(range) % PADDING)
    cx_zero((void *)shadow, cx_size(range) >> SCALE);
  else
    for (size_t left = cx_size(range) / PADDING; left; left--) *shadow++ = 0;
}

static void unregister(const struct global *globals, size_t count) {
  unregisterer *volatile slowly = original; /* its code is written later */
  size_t scale = 0, offset = 0;
  __asan_get_shadow_mapping(&scale, &offset);
  if (scale != SCALE || !are_plain(globals, count, offset)) {
    slowly(globals, count);
    return;
  }
  struct cx_range row = {0}; /* of variables that lie side by side, as most do */
  for (const struct global *global = globals; global < globals + count; global++) {
    if (global->size_with_guard > LARGEST) {
      slowly(global, 1);
      continue;
    }
    if (global->start != row.end) {
      clear_shadow(row, offset);
      row.start = global->start;
    }
    row.end = global->start + global->size_with_guard;
    if (global->is_registered + 1 > 1) *(char *)global->is_registered = false;
  }
  clear_shadow(row, offset);
}

void cx_asan_globals_hook(void) {
  if (!__asan_unregister_globals || !__asan_version_mismatch_check_v8 ||
      !__asan_get_shadow_mapping || !cx_uses(CX_ASAN_GLOBALS))
    return;
  const char *options = __environ ? cx_variable(__environ, "ASAN_OPTIONS") : NULL;
  if (options && cx_find(options, "report_globals")) return; /* it may print each one */
  cx_detour_keeping((uintptr_t)__asan_unregister_globals, (uintptr_t)unregister,
                    (uintptr_t)original);
}
