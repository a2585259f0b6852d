/* Look-ups in calls.def. */
#include "libclosurex/calls.h"

static const struct {
  char name[27];
  uint8_t rule;
} calls[] = {
#define CALL(number, name, rule) [number] = {#name, CX_##rule},
#include "libclosurex/calls.def"
};

long cx_call_count(void) { return CX_COUNT(calls); }

enum cx_rule cx_call_rule(long number) {
  return number >= 0 && number < cx_call_count() ? calls[number].rule : CX_SPOILS;
}

const char *cx_call_name(long number) {
  return number >= 0 && number < cx_call_count() && calls[number].name[0] ? calls[number].name
                                                                          : NULL;
}
