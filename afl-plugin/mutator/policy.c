/* The four ways to pick a boundary. */
#include "afl-plugin/mutator/policy.h"

#include "afl-plugin/mutator/buffer.h"

#include <string.h>

enum { BALANCED_ROOT_ODDS = 25, AGGRESSIVE_PATIENCE = 50 };

bool policy_choose(struct policy *policy, const char *setting) {
  static const char *const names[] = {[POLICY_NONE] = "none",
                                      [POLICY_BALANCED] = "balanced",
                                      [POLICY_AGGRESSIVE] = "aggressive",
                                      [POLICY_UPPER_QUARTILE] = "upper-quartile"};
  policy->kind = POLICY_UPPER_QUARTILE;
  if (!setting || !*setting) return true;
  for (size_t kind = 0; kind < sizeof names / sizeof *names; kind++) {
    policy->kind = (enum policy_kind)kind;
    if (strcmp(setting, names[kind]) == 0) return true;
  }
  return false;
}

static size_t *steps_back(struct policy *policy) {
  size_t known = policy->steps_room;
  policy->steps_back =
      make_room(policy->steps_back, &policy->steps_room, policy->entry + 1, sizeof(size_t));
  memset(policy->steps_back + known, 0, (policy->steps_room - known) * sizeof(size_t));
  return &policy->steps_back[policy->entry];
}

static size_t aggressive_boundary(struct policy *policy) {
  return policy->messages ? policy->messages - 1 - *steps_back(policy) % policy->messages : 0;
}

static size_t first_boundary(struct policy *policy, struct random *random) {
  size_t messages = policy->messages;
  switch (policy->kind) {
  case POLICY_BALANCED:
    if (one_in(random, BALANCED_ROOT_ODDS)) return 0;
    return random_between(random, one_in(random, 2) ? 0 : messages / 2, messages);
  case POLICY_AGGRESSIVE: return aggressive_boundary(policy);
  case POLICY_UPPER_QUARTILE: return random_between(random, messages * 3 / 4, messages);
  default: return 0;
  }
}

void policy_begin_visit(struct policy *policy, size_t entry, size_t messages,
                        struct random *random) {
  policy->entry = entry;
  policy->messages = messages;
  policy->runs = policy->fruitless_runs = 0;
  policy->boundary = first_boundary(policy, random);
}

size_t policy_next_boundary(struct policy *policy) {
  if (policy->kind == POLICY_AGGRESSIVE && policy->fruitless_runs == AGGRESSIVE_PATIENCE) {
    ++*steps_back(policy);
    policy->boundary = aggressive_boundary(policy);
    policy->fruitless_runs = 0;
  }
  if (policy->runs++ >= BATCH_RUNS) {
    policy->fruitless_runs = 0;
    return 0;
  }
  policy->fruitless_runs++;
  return policy->boundary;
}

void policy_note_find(struct policy *policy) { policy->fruitless_runs = 0; }
