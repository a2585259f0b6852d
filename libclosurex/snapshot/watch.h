/* The keeper's end of the watch: the seccomp listener. */
#ifndef LIBCLOSUREX_SNAPSHOT_WATCH_H
#define LIBCLOSUREX_SNAPSHOT_WATCH_H

#include "libclosurex/core/state.h"

/* Installs the filter, with its listener at a hidden number that is already ours. */
struct cx_outcome cx_watch_start(int listener);
/* Answers one reported call. */
void cx_watch_answer(int listener);
/* Lets one pass that concerns no runner any more. */
void cx_watch_wave_on(int listener);
/* In a runner: measures what a reported call costs. */
void cx_watch_measure(void);

#endif
