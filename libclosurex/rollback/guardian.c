/* The guardian: a process in a session of its own, which afl-fuzz's last signals do not reach. */
#include <poll.h>

#include "libclosurex/memory/regions.h"
#include "libclosurex/rollback/notes.h"

enum { BEAT_MILLIS = 20, PATIENCE_MILLIS = 1000 };

/* Our copies of the program's mappings would make its files look as if it still wrote them. */
static void unmap_if_shared(const struct cx_region *region, void *unused) {
  (void)unused;
  if (region->shared && !cx_overlap(region->range, cx_state()->arena))
    cx_sys(munmap, region->range.start, cx_size(region->range));
}

/* `lifeline` hangs up once all who share the origin's descriptors have ended. */
static _Noreturn void guard(int owner, int lifeline, int ready) {
  struct cx_rollback *self = cx_rollback();
  const int kept[] = {2, owner, lifeline, ready, self->journal.log, self->claims, cx_proc_folder};
  cx_close_all_but(kept, CX_COUNT(kept));
  cx_each_mapping("/proc/self/maps", unmap_if_shared, NULL);
  if (!cx_journal_lock(&self->journal, CX_JOURNAL_GUARDIAN) || !cx_write_all(ready, "", 1))
    cx_exit_now(1);
  do self->journal.ledger->alive_at = cx_clock(CLOCK_REALTIME);
  while (cx_sys(poll, (&(struct pollfd){owner, POLLIN, 0}), 1, BEAT_MILLIS) <= 0);
  self->journal.ledger->is_closed = true;
  cx_sys(poll, (&(struct pollfd){lifeline, POLLIN, 0}), 1, PATIENCE_MILLIS);
  cx_await_last_call(0); /* a program that a run has executed is not on the lifeline */
  self->journal.care = CX_UNDO_LATE;
  if (self->shared->is_at_rest) self->journal.rest = self->shared->rest;
  self->journal.rest.ended_at = cx_clock(CLOCK_REALTIME_COARSE); /* which files go by */
  if (cx_journal_finish(&self->journal) == 0)
    cx_sys(fcntl, self->claims, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
  cx_exit_now(0);
}

long cx_guardian_start(void) {
  int lifeline[2] = {-1, -1}, ready[2] = {-1, -1};
  long owner = cx_sys(pidfd_open, cx_sys(getpid), 0);
  long result = owner < 0 ? owner : cx_sys(pipe2, lifeline, O_CLOEXEC);
  if (result == 0) result = cx_sys(pipe2, ready, O_CLOEXEC);
  if (result == 0 && (result = cx_fork_detached("closurex-files")) == 0)
    guard((int)owner, lifeline[0], ready[1]);
  cx_sys(close, ready[1]);
  if (result > 0 && cx_sys(read, ready[0], &(char){0}, 1) != 1) result = -ENOLCK;
  cx_sys(close, ready[0]);
  cx_sys(close, owner);
  cx_sys(close, lifeline[0]);
  return result < 0 ? result : CX_MIN(cx_hide_fd(lifeline[1]), 0);
}
