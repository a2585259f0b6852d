// Making a crashing input smaller without changing its stack hash.
#ifndef CLOSUREX_TRIAGE_MINIMISE_H
#define CLOSUREX_TRIAGE_MINIMISE_H

#include "afl-plugin/cli/triage/run/recipe.h"

// Writes the smallest input that it finds to `smallest`; at worst that is a copy of `input`.
void minimise(const struct recipe *recipe, const char *input, const char *stack_hash,
              const char *smallest);

#endif
