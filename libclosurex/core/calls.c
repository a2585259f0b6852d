/* Look-ups in calls.def and variants.def. */
#include <linux/futex.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "libclosurex/core/calls.h"

enum { PLACE = 7, HAS_PATH = 8, IN_FOLDER = 16 };

static const char names[][28] = {
#define N(name) [SYS_##name] = #name,
#define FROM(number, name) N(name)
#include CX_CALL_NUMBERS
};

static const struct row {
  bool is_known;
  uint8_t path;
  uint32_t effects;
} rows[] = {
#define AT(argument) ((argument) | IN_FOLDER)
#define CALL(name, effects) [SYS_##name] = {true, 0, effects},
#define PATH_CALL(name, effects, place) [SYS_##name] = {true, HAS_PATH | (place), effects},
#include "libclosurex/core/calls.def"
};

const struct cx_variant cx_variants[] = {
#define IF(name, argument, low, high, effects)                                                     \
  {SYS_##name, argument, effects, low, (uint32_t)(high) - (uint32_t)(low), UINT32_MAX},
#define IF_CLEAR(name, argument, bits, effects) {SYS_##name, argument, effects, 0, 0, bits},
#include "libclosurex/core/variants.def"
};
const size_t cx_variant_count = CX_COUNT(cx_variants);

const short *cx_unwatched;

static const struct row *row_of(long number) {
  return (size_t)number < CX_COUNT(rows) && rows[number].is_known && !cx_lacks_call(number)
             ? &rows[number]
             : NULL;
}

const char *cx_call_name(long number) {
  return (size_t)number < CX_COUNT(names) && names[number][0] ? names[number] : NULL;
}

uint32_t cx_row_effects(long number) { return row_of(number) ? rows[number].effects : CX_LASTING; }

uint32_t cx_possible_effects(long number) {
  uint32_t effects = cx_row_effects(number);
  for (const struct cx_variant *form = cx_variants; form < cx_variants + cx_variant_count; form++)
    if (form->number == number) effects |= form->effects;
  return effects;
}

static bool has_variants(long number) {
#undef IF
#undef IF_CLEAR
#define IF(name, ...) number == SYS_##name ||
#define IF_CLEAR IF
  return
#include "libclosurex/core/variants.def"
      false;
}

uint32_t cx_effects(const struct cx_call *call) {
  if (!has_variants(call->number) || cx_lacks_call(call->number))
    return cx_row_effects(call->number);
  for (const struct cx_variant *form = cx_variants; form < cx_variants + cx_variant_count; form++)
    if (form->number == call->number &&
        (call->arg[form->argument] & form->mask) - form->low <= form->span)
      return form->effects;
  return cx_row_effects(call->number);
}

uintptr_t cx_call_path(const struct cx_call *call, int *folder) {
  unsigned path = row_of(call->number) ? rows[call->number].path : 0;
  *folder = path & IN_FOLDER ? (int)call->arg[(path & PLACE) - 1] : AT_FDCWD;
  return path ? call->arg[path & PLACE] : 0;
}

long cx_call_fd(const struct cx_call *call) {
  const char *path = (const char *)call->arg[1];
  int flags = (int)call->arg[call->number == SYS_statx ? 2 : 3];
  if (!(call->effects & CX_ON_FD) ||
      (call->effects & CX_READS_PATH && (!(flags & AT_EMPTY_PATH) || !path || *path)))
    return -1;
  return CX_MAX((int)call->arg[0], -1);
}
