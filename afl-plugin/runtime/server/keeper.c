/* The keeper's side of the protocol: it keeps a runner going, and answers for one that dies. */
#include <sys/wait.h>

#include "afl-plugin/runtime/server/account.h"
#include "afl-plugin/runtime/server/limits.h"
#include "afl-plugin/runtime/server/plan.h"
#include "afl-plugin/runtime/server/sealing.h"
#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/stats.h"

enum { IDLE_DEATHS = 64 };

static int await_end(pid_t runner) {
  int status = 0;
  for (;;) {
    switch (cx_keeper_serve(TICK_MICROS, &status)) {
    case CX_EVENT_NONE:
      wire_announce_if_running(runner);
      limits_watch(runner);
      break;
    case CX_EVENT_RUNNER_ENDED: return status;
    case CX_EVENT_ORPHANED: /* afl-fuzz 4.04 ends a campaign by killing the origin */
      /* Outside its group we outlive a fuzzer, whose folder may be going. */
      if (cx_sys(getpgid, 0) != cx_sys(getpid)) stats_write();
      plan_retreat();
    }
  }
}

static void count_lost_runner(int status) {
  int cause = account_lost_runner(status);
  bool about_memory = cause == SYS_mmap || cause == SYS_munmap || cause == SYS_mprotect ||
                      cause == SYS_mremap || cause == SYS_madvise ||
                      cause == CX_CAUSE_UNTRACKED_WRITE;
  if (about_memory && plan_blames_late_snapshot()) plan_retreat();
}

void keeper_serve(bool is_personal) {
  struct cx_outcome outcome =
      coverage_save() ? cx_keeper_prepare(is_personal) : cx_need_memory(false);
  if (outcome.action) plan_fall_back(outcome);
  sealing_prepare();
  account_snapshot_is_ready();
  if (plan()->awaits_loop) plan_heed_deadlines();
  if (is_personal) control_loop();
  uint64_t last_progress = 0;
  for (unsigned idle_deaths = 0; idle_deaths < IDLE_DEATHS; idle_deaths++) {
    long runner = cx_keeper_fork();
    if (runner == 0) control_loop();
    if (runner < 0)
      plan_fall_back(
          cx_must_fork("forking a runner", runner, "raise ulimit -u, or free some memory"));
    int status = await_end((pid_t)runner);
    if ((outcome = cx_settle(true)).action) plan_fall_back(outcome);
    if (cx_runner_outcome().action >= CX_FORK) plan_fall_back(cx_runner_outcome());
    if (server()->plan->farewell != FAREWELL_NONE) plan_retreat();
    bool answered = wire_settle((pid_t)runner, status);
    if (answered) count_lost_runner(status);
    if (answered || server()->tally->in_place != last_progress) idle_deaths = 0;
    last_progress = server()->tally->in_place;
  }
  plan_fall_back(cx_must_fork("runners keep dying before they serve a run", 0,
                              "give the campaign more memory"));
}
