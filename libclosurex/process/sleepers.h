/* Kept threads that are found in a long sleep. Stopping and releasing one costs four switches of
 * thread, so one that has slept through a run is left where it is. */
#ifndef LIBCLOSUREX_PROCESS_SLEEPERS_H
#define LIBCLOSUREX_PROCESS_SLEEPERS_H

#include "libclosurex/core/threads.h"

/* What the thread is blocked in now. */
struct cx_wait cx_wait_of(pid_t id);
/* At the snapshot, with all threads parked. False if there is no memory. */
bool cx_sleep_prepare(struct cx_thread *thread);
/* Whether its frame leads straight into a long sleep. */
bool cx_is_sleeper(const struct cx_thread *thread);
/* Before it is released: gives its wait the time that it had left at the snapshot. */
void cx_sleep_renew(struct cx_thread *thread);
/* After that: waits until it sleeps. */
void cx_await_sleep(struct cx_thread *thread);
/* Whether it has not stirred since, and will not for a while. */
bool cx_has_slept(const struct cx_thread *thread);
/* Between runs: whether too much of its time has gone. */
bool cx_has_overslept(const struct cx_thread *thread);
/* Once it is parked again: brings `earlier_nanos` up to date. */
void cx_sleep_end(struct cx_thread *thread);

#endif
