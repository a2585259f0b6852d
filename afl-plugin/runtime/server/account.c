/* Keeps two running sums of what one way has cost more than the next. Once a sum is well above zero
 * the next way is taken for a while, and for longer each time that it happens again. */
#include <sys/wait.h>

#include "afl-plugin/runtime/server/account.h"
#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/warm-up.h"

enum {
  DEBT_FORKS = 64,
  FIRST_SINGLE_RUNS = 256,
  MOST_SINGLE_RUNS = 16384,

  LOSS_FORKS = 64,
  LOSS_START_UPS = 8,
  MOST_CREDIT = 100000, /* so that a few costly inputs do not end a good campaign's speed */
  FIRST_STINT = 1000000,
  LONGEST_STINT = 64 * FIRST_STINT,
  MOST_LOST_FORKS = 8, /* by one restore */
  HOOKS_IN_A_MICRO = 8,
  TRUSTED_FORKED_RUNS = 16,
};

static struct account *account(void) { return &plan()->account; }

/* The quickest of a few, since any one may be interrupted. They send no signal when they end. */
void account_prepare(void) {
  enum { SAMPLES = 3, AMPLE_MICROS = 5000 };
  int64_t quickest = INT64_MAX;
  for (int i = 0; i < SAMPLES && (i == 0 || quickest < AMPLE_MICROS); i++) {
    int64_t start = cx_micros();
    long child = cx_sys(clone, 0, NULL);
    if (child == 0) cx_exit_now(cx_submit(false).action);
    if (child > 0) cx_sys(wait4, child, NULL, __WALL);
    cx_settle(false);
    quickest = CX_MIN(quickest, cx_micros() - start);
  }
  account()->fork_micros = CX_MAX(quickest, 50);
}

static int64_t forked_overhead(void) {
  return account()->fork_micros + account()->startup_micros + account()->fault_micros;
}

/* With CLOSUREX_CHECK no choice depends on time. */
static void lose(int64_t micros) {
  struct account *self = account();
  self->loss = CX_MAX(self->loss + micros, -MOST_CREDIT);
  if (self->loss == -MOST_CREDIT) self->next_stint = 0;
  /* A snapshot after a long start-up needs a few runs to repay itself. */
  int64_t limit = LOSS_FORKS * self->fork_micros + LOSS_START_UPS * self->startup_micros;
  if (self->loss < limit || server()->settings.check || server()->settings.mode == MODE_STRICT ||
      !cx_uses(CX_FORKING))
    return;
  int64_t stint = CX_MAX(self->next_stint, (int64_t)FIRST_STINT);
  self->forks_until = cx_micros() + CX_MAX(stint, CX_MIN(20 * self->loss, LONGEST_STINT));
  self->next_stint = CX_MIN(4 * stint, (int64_t)LONGEST_STINT);
  self->loss = 0;
}

bool account_prefers_forking(void) {
  if (warm_up_is_held()) return false; /* a forked run would have to repeat it */
  if (account()->forks_until && cx_micros() >= account()->forks_until) account()->forks_until = 0;
  return account()->forks_until;
}

void account_forked_run(int64_t micros) {
  struct tally *tally = server()->tally;
  int64_t overhead = CX_MIN(micros, forked_overhead());
  tally->forked++;
  tally->truly_forked++;
  tally->forked_micros += micros;
  tally->new_process_micros += overhead;
  tally->program_micros += micros - overhead;
}

void account_snapshot(int64_t startup_micros) {
  account()->startup_micros = startup_micros;
  account()->run_start = cx_clock(CLOCK_PROCESS_CPUTIME_ID);
}

/* By CPU time, which another process's load does not lengthen. The first one is paid in any case.
 */
void account_snapshot_is_ready(void) {
  struct account *self = account();
  int64_t cost = cx_clock(CLOCK_PROCESS_CPUTIME_ID) - self->run_start + forked_overhead();
  cost += 2 * cx_tracer_micros(); /* a stop costs the origin as much as its child */
  server()->tally->new_process_micros += cost;
  self->run_start = 0;
  if (server()->tally->snapshots > 1) self->loss += cost;
}

bool account_run_begins(void) {
  struct account *self = account();
  self->run_start = cx_micros();
  self->was_single_run = self->single_runs > 0 && plan()->child == CHILD_KEEPER;
  self->single_runs -= self->was_single_run;
  return self->was_single_run;
}

int64_t account_watched_micros(void) {
  const struct cx_counters *counters = cx_counters();
  return (int64_t)counters->watched_calls * counters->watched_call_nanos / 1000 +
         (int64_t)counters->hooked_calls / HOOKS_IN_A_MICRO;
}

void account_run_ends(void) {
  struct account *self = account();
  if (!self->run_start || self->has_run_ended) return;
  int64_t now = cx_micros(), watched = account_watched_micros() - self->watched_micros;
  server()->tally->program_micros += CX_MAX(now - self->run_start - watched, 0);
  self->watched_micros += watched;
  self->loss += watched;
  self->run_start = now;
  self->has_run_ended = true;
}

/* One long restore may only mean that another process had the CPU. */
void account_restore_ends(void) {
  struct account *self = account();
  int64_t shared = cx_counters()->supervised_micros, runner = cx_replacement_cost();
  int64_t micros = CX_MAX(cx_micros() - self->run_start - shared, 0);
  server()->tally->program_micros += shared;
  self->fault_micros = cx_spared_fault_micros();
  int64_t excess = CX_MIN(micros - runner - self->fault_micros, 2 * runner);
  server()->tally->restoring_micros += micros;
  self->run_start = 0;
  self->has_run_ended = false;
  lose(CX_MIN(micros - (cx_runner_outcome().action ? 0 : forked_overhead()),
              MOST_LOST_FORKS * self->fork_micros));
  self->debt = CX_MAX(self->debt + excess, 0);
  self->paying_runs = self->debt ? 0 : self->paying_runs + 1;
  if (self->paying_runs == FIRST_SINGLE_RUNS) self->next_single_runs = 0;
  if (self->debt < DEBT_FORKS * runner || server()->settings.check) return;
  self->debt = 0;
  self->single_runs = CX_MAX(self->next_single_runs, (uint64_t)FIRST_SINGLE_RUNS);
  self->next_single_runs = CX_MIN(2 * self->single_runs, (uint64_t)MOST_SINGLE_RUNS);
}

static int cause_of(int status) {
  if (WIFSTOPPED(status)) return CX_CAUSE_STOPPED;
  if (WIFSIGNALED(status)) return WTERMSIG(status) == SIGKILL ? CX_CAUSE_KILLED : CX_CAUSE_CRASH;
  return cx_runner_outcome().action ? cx_runner_outcome().cause : CX_CAUSE_EXIT;
}

int account_lost_runner(int wait_status) {
  struct account *self = account();
  struct tally *tally = server()->tally;
  account_run_ends();
  self->run_start = 0;
  self->has_run_ended = false;
  if (plan()->child == CHILD_KEEPER) {
    tally->new_process_micros += cx_replacement_cost();
    /* A new runner costs about two forks, and must fault in again what start-up had touched. */
    lose(self->fork_micros - self->startup_micros / 2);
  } else { /* the next snapshot is charged in full */
    lose(-forked_overhead());
  }
  if (self->was_single_run) {
    tally->forked++;
    return -1;
  }
  tally->replaced++;
  tally->replaced_by[cause_of(wait_status)]++;
  return cause_of(wait_status);
}

int64_t account_forked_run_micros(void) {
  const struct tally *tally = server()->tally;
  int64_t runs = (int64_t)(tally->in_place + tally->replaced + tally->forked);
  if (tally->truly_forked >= TRUSTED_FORKED_RUNS)
    return tally->forked_micros / (int64_t)tally->truly_forked;
  return runs ? forked_overhead() + tally->program_micros / runs : 0;
}
