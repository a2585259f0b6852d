// The report of `closurex status` as text, made from its JSON so that the two agree.
#ifndef CLOSUREX_CLI_STATUS_PRINT_H
#define CLOSUREX_CLI_STATUS_PRINT_H

#include <jansson.h>

void print_instance(const json_t *instance);
void print_campaign(const char *out_dir, const json_t *report);

// "running", "running on another machine" or "finished".
const char *state_in_words(const json_t *instance);
// A new string with a gain to two figures or so, or "" if `key` of `time` is not known.
char *gain_in_words(const json_t *time, const char *key);

#endif
