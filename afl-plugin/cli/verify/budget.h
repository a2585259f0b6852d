// The time that `closurex verify` may take, and the part of it that the current step has.
#ifndef CLOSUREX_CLI_VERIFY_BUDGET_H
#define CLOSUREX_CLI_VERIFY_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

// {0} is no limit. Times are those of now_ms().
struct budget {
  uint64_t seconds;
  int64_t end, step_end;
};

void budget_start(struct budget *budget);
// Begins a step that may take `percent` of the time that is left.
void budget_allow(struct budget *budget, int percent);
bool budget_is_spent(const struct budget *budget); // that of the step
// `most_ms` from now, or sooner if that is over `percent` of what the step has left.
int64_t budget_deadline(const struct budget *budget, int percent, int64_t most_ms);

#endif
