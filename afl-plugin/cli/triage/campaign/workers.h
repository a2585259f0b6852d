// Doing numbered jobs in several processes, with a progress line.
#ifndef CLOSUREX_TRIAGE_WORKERS_H
#define CLOSUREX_TRIAGE_WORKERS_H

#include <stddef.h>

// Calls `job` once for each index below `count`, in `workers` child processes. One that dies loses
// only the job that it was doing, so results must go to files.
void run_jobs(const char *what, size_t count, int workers, void (*job)(size_t index, void *context),
              void *context);

#endif
