/* Kept threads that are found in a long sleep. Stopping and releasing one costs four switches of
 * thread, so one that has slept through a run is left where it is. */
#ifndef LIBCLOSUREX_PROCESS_SLEEPERS_H
#define LIBCLOSUREX_PROCESS_SLEEPERS_H

#include "libclosurex/core/threads.h"

/* What the thread is blocked in now. */
struct cx_wait cx_wait_of(pid_t id);
/* At the snapshot, with all threads parked. False if there is no memory. */
bool cx_sleep_prepare(struct cx_thread *thread);
/* In microseconds: 0 if one's length is unknown, and -1 if some thread may not wait at all. */
int64_t cx_shortest_wait(void);
#define CX_FOREVER (INT64_MAX / 4)
/* Releases those that are parked. Long sleepers are asleep when it returns. `were_held`: the run
 * has already begun without them. */
void cx_release_all(bool were_held);

/* What can show that a thread has not stayed asleep, or will soon wake; the cheapest first. It has
 * slept only if none does, in this order and with the sleepers counted before the clocks are read.
 */
enum cx_evidence { CX_BY_RECORD, CX_BY_HABIT, CX_BY_CLOCK, CX_BY_COUNT, CX_EVIDENCES };
void cx_count_sleepers(void);
bool cx_has_stirred(struct cx_thread *thread, enum cx_evidence evidence);
/* Between runs: whether too much of its time has gone. */
bool cx_has_overslept(const struct cx_thread *thread);
/* Once it is parked again. */
void cx_sleep_end(struct cx_thread *thread);

#endif
