// Writing one bug's bundle.
#ifndef CLOSUREX_TRIAGE_CREATE_H
#define CLOSUREX_TRIAGE_CREATE_H

#include "afl-plugin/cli/triage/run/recipe.h"

struct bundle_request {
  const struct recipe *recipe;
  const struct strings *data; // the files of the recipe's includes
  const char *setup_id;
  const char *input;
  json_t *crash; // as the input crashed when it was first run
};

// Makes BUNDLES/ID, whole or not at all, or fails with a message. A folder that has that name
// already is moved to BUNDLES/.replaced.
void create_bundle(const char *bundles, const struct bundle_request *request);

#endif
