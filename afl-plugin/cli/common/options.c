// Numbers from text, and refusing a bad command line.
#include "afl-plugin/cli/common/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/text.h"

static bool made_of(const char *text, const char *characters) {
  return *text && text[strspn(text, characters)] == '\0';
}

bool parse_count(const char *text, uint64_t *count) {
  *count = strtoull(text, NULL, 10);
  return made_of(text, "0123456789") && *count <= INT64_MAX;
}

bool parse_decimal(const char *text, double *decimal) {
  char *end = NULL;
  *decimal = strtod(text, &end);
  return made_of(text, "0123456789.") && *end == '\0' && isfinite(*decimal);
}

uint64_t count_option(const char *option, const char *text, uint64_t least, uint64_t most) {
  uint64_t count = 0;
  if (!parse_count(text, &count) || count < least || count > most)
    fail("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least, most,
         text);
  return count;
}

void fail_bad_option(int code, char **argv) {
  const char short_form[] = {'-', (char)optopt, '\0'};
  const char *word = argv[optind - 1];
  fail("%s %s; see 'closurex %s --help'", code == ':' ? "no value after" : "unknown option",
       starts_with(word, "--") ? word : short_form, argv[0]);
}
