/* Kept threads stay parked through a sealed run, which is as if they had not had the CPU yet. But
 * one that would wake by itself must not be kept waiting for long. So one of them looks now and
 * then from where it is parked, and signals the main thread if it finds the same run twice. */
#ifndef LIBCLOSUREX_PROCESS_ALARM_H
#define LIBCLOSUREX_PROCESS_ALARM_H

#include "libclosurex/core/threads.h"

/* Once, with all threads parked. */
void cx_alarm_prepare(int64_t micros);
/* Around the sealed part of a run. After the second, no signal is pending or on its way. */
void cx_alarm_set(void);
void cx_alarm_cancel(void);
/* In a parked thread: waits a while for it to be released. `seen` starts at 0. */
void cx_alarm_keep_watch(struct cx_thread *thread, uint64_t *seen);

#endif
