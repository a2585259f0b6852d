// One way of running a target, shared by the instances that used it, and tried on a seed first.
#ifndef CLOSUREX_TRIAGE_SETUP_H
#define CLOSUREX_TRIAGE_SETUP_H

#include "afl-plugin/cli/triage/run/recipe.h"

struct setup {
  struct recipe pinned, unpinned;
  char *id;               // changes with anything that could change a result
  char *obstacle;         // how the sandbox changed the seed's ending, or NULL
  char *seed_hash;        // the stack hash, if a seed that should not crash does; else NULL
  struct strings warm_up; // the files of the inputs that each run begins with
};

struct warm_setups {
  struct setup *items;
  size_t count;
};

// Runs `seed`, or an empty input if that is NULL, and says what is wrong with how it ends. `data`
// lists the included files. Fails with a message if the sandbox cannot start.
struct setup *prepare_setup(const struct recipe *recipe, const struct strings *data,
                            const char *seed);

// The same, but a run that lasts `seconds` is a hang.
struct setup *setup_for_hangs(const struct setup *setup, int seconds, const char *seed);

// For a build that the campaign did not run: a crash of the seed may then be a true bug.
void trust_seed_crash(struct setup *setup);

// Whether the two would run an input in the same way.
bool same_recipe(const struct recipe *one, const struct recipe *other);

#endif
