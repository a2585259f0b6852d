/* What the keeper shares with the supervisor. snapshot.h has the rest. */
#ifndef LIBCLOSUREX_SNAPSHOT_SUPERVISOR_H
#define LIBCLOSUREX_SNAPSHOT_SUPERVISOR_H

#include "libclosurex/core/state.h"

/* How many more hidden descriptors supervised kinds may need. */
enum { CX_SUPERVISED_FDS = 16 };

static inline uint32_t cx_supervised_effects(void) {
  uint32_t effects = 0;
  CX_EACH_KIND(kind) effects |= kind->supervised;
  return effects;
}

/* In a child that has submitted: returns the listener, which the origin no longer answers. */
long cx_supervisor_hand_over(void);
/* Kills and reaps every process that a run has left to the caller. */
void cx_end_leftovers(void);

#endif
