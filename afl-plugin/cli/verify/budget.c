// The time that `closurex verify` may take, and the part of it that the current step has.
#include "afl-plugin/cli/verify/budget.h"

#include "afl-plugin/cli/common/progress.h"

static int64_t part_of_way_to(int64_t end, int percent) {
  int64_t now = now_ms();
  return now + (end - now) * percent / 100;
}

void budget_start(struct budget *budget) {
  budget->end = budget->step_end = now_ms() + 1000 * (int64_t)budget->seconds;
}

void budget_allow(struct budget *budget, int percent) {
  budget->step_end = part_of_way_to(budget->end, percent);
}

bool budget_is_spent(const struct budget *budget) {
  return budget->seconds && now_ms() >= budget->step_end;
}

int64_t budget_deadline(const struct budget *budget, int percent, int64_t most_ms) {
  int64_t latest = now_ms() + most_ms;
  int64_t share = part_of_way_to(budget->step_end, percent);
  return budget->seconds && share < latest ? share : latest;
}
