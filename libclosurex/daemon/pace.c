/* Lets the daemon work until it is idle, and never waits for a fixed time. */
#include "libclosurex/daemon/client.h"
#include "libclosurex/daemon/events.h"
#include "libclosurex/daemon/idle.h"
#include "libclosurex/daemon/inspection.h"
#include "libclosurex/daemon/links.h"

/* In microseconds. */
enum { SHORTEST_NAP = 50, LONGEST_NAP = 2000, OTHERS_TURN = 700 };
enum { WATCH_EVERY = 1000, PATIENCE_WITH_TCP = 250000 };
enum { YIELDS = 64, NAPS_ON_A_BUSY_CORE = 500 };

/* Nothing tells when a task blocks. On the daemon's own core, yielding comes back just then. But
 * on a core that others use too it gives them a whole turn, and short naps are quicker. */
void cx_let_it_work(struct cx_pause *pause) {
  static long child_signals = -1;
  static unsigned naps_to_come;
  if (pause->count++ < YIELDS && !naps_to_come) {
    int64_t before = cx_now();
    cx_sys(sched_yield);
    if (pause->is_in_run && cx_now() - before > OTHERS_TURN) naps_to_come = NAPS_ON_A_BUSY_CORE;
  } else {
    cx_inspect_if_asked();
    naps_to_come -= naps_to_come > 0;
    struct pollfd waits[CX_MOST_LINKS + 1];
    if (child_signals < 0)
      child_signals =
          cx_sys(signalfd4, -1, &(uint64_t){CX_SIGNAL_BIT(SIGCHLD)}, sizeof(uint64_t), 0);
    waits[0] = (struct pollfd){(int)child_signals, POLLIN, 0};
    int64_t nap = CX_MIN(SHORTEST_NAP + (cx_now() - pause->start) / 2, LONGEST_NAP);
    cx_sys(ppoll, waits, 1 + cx_links_to_poll(waits + 1), (&(struct timespec){0, 1000 * nap}), NULL,
           0);
    if (waits[0].revents) cx_take_signal(CX_SIGNAL_BIT(SIGCHLD), 0);
  }
  if (cx_daemon->watch && cx_now() - CX_MAX(pause->start, pause->watched) > WATCH_EVERY) {
    pause->watched = cx_now();
    CX_EACH_DAEMON_TASK(task) if (task->id == task->process) cx_daemon->watch(task->id);
  }
  cx_events_serve(false);
}

void cx_fail_to_look(void) {
  cx_daemon->complain("CLOSUREX_CONNECT may not look into one of the daemon's processes. Run the "
                      "daemon as one user, "
                      "or with the capability SYS_PTRACE.",
                      true);
  cx_quit(CX_CANNOT_START << 8);
}

bool cx_await_idleness(void) {
  struct cx_pause pause = {.start = cx_now(), .is_in_run = true};
  cx_idle_begin_step();
  while (cx_let_it_work(&pause), !cx_course.is_over) {
    cx_links_drain();
    enum cx_activity activity = cx_idle_in_run();
    if (activity == CX_HIDDEN) cx_fail_to_look();
    if (activity == CX_STALLED) pause.count = YIELDS;
    if (activity == CX_IDLE && !cx_links_drain() && !cx_links_answer_hang_ups() &&
        (!cx_links_are_sending() || cx_now() - pause.start > PATIENCE_WITH_TCP)) {
      cx_links_show_replies();
      return true;
    }
  }
  return false;
}
