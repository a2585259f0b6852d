// Numbers from text, and refusing a bad command line.
#ifndef CLOSUREX_CLI_OPTIONS_H
#define CLOSUREX_CLI_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

// Decimal digits and nothing else, up to INT64_MAX, which is the most that JSON output holds.
bool parse_count(const char *text, uint64_t *count);
// Decimal digits with at most one point.
bool parse_decimal(const char *text, double *decimal);

// The value of `option` as a whole number from `least` to `most`, or fails with a message.
uint64_t count_option(const char *option, const char *text, uint64_t least, uint64_t most);

// Fails after getopt_long() gave `code`, '?' or ':'. Its short options must start with ":" or "+:".
// argv[0] is the subcommand's name.
_Noreturn void fail_bad_option(int code, char **argv);

#endif
