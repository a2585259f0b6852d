/* The table of system calls. Every part that must tell calls apart asks it for their effects.
 *
 * A new call gets a row in calls.def, and its name in each CPU's numbers.def. */
#ifndef LIBCLOSUREX_CORE_CALLS_H
#define LIBCLOSUREX_CORE_CALLS_H

#include "libclosurex/snapshot.h"

/* "Inherited" descriptors were open at the snapshot; "hidden" ones are ours. */
enum cx_effect {
  CX_NOTHING = 0, /* it only asks, and the answer is the same in every run */
  CX_READS_PID = 1 << 0,
  CX_READS_RANDOM = 1 << 1,
  CX_READS_CLOCK = 1 << 2,
  CX_READS_USAGE = 1 << 3, /* CPU time and the like */
  /* Of the descriptor in its first argument: */
  CX_ASKS_FD = 1 << 4, /* about the file, not its contents */
  CX_READS_FD = 1 << 5,
  CX_WRITES_FD = 1 << 6,
  CX_EDITS_FD = 1 << 7,     /* which matters only if that is inherited */
  CX_REPLACES_FD = 1 << 8,  /* the same, for the one in its second argument */
  CX_EDITS_ANY_FD = 1 << 9, /* in a way that matters whatever it is */
  CX_MAKES_FD = 1 << 10,
  CX_READS_PATH = 1 << 11,
  CX_CHANGES_FILE = 1 << 12,
  CX_NAMES_FILE = 1 << 13, /* makes a name, or opens a file for writing */
  CX_MARKS_FILE = 1 << 14, /* changes it in a way that stat does not show */
  CX_MAPS = 1 << 15,
  CX_USES_SIGNALS = 1 << 16, /* changes the mask, which comes back by itself, or only asks */
  CX_SETS_HANDLER = 1 << 17,
  CX_SETS_SIGNAL_STACK = 1 << 18,
  CX_SETS_TIMER = 1 << 19,
  CX_SETS_UMASK = 1 << 20,
  CX_SETS_ATTRIBUTE = 1 << 21, /* the working folder, or a limit */
  CX_SETS_CREDENTIALS = 1 << 22,
  CX_SETS_OPTION = 1 << 23, /* prctl */
  CX_SETS_THREAD = 1 << 24, /* lasts, but only as long as the calling thread */
  CX_STARTS_TASK = 1 << 25,
  CX_ENDS_TASK = 1 << 26,
  CX_STOPS = 1 << 27, /* sends SIGSTOP */
  CX_WAITS = 1 << 28,
  CX_OUTSIDE = 1 << 29,        /* anything else that leaves no mark on the process */
  CX_LASTING = 1 << 30,        /* changes what we do not undo; also every unknown call */
#define CX_DISTURBS (1U << 31) /* may change another thread without waking it */

  CX_ON_FD = CX_ASKS_FD | CX_READS_FD | CX_WRITES_FD | CX_EDITS_FD,
  CX_ON_SIGNALS = CX_USES_SIGNALS | CX_SETS_HANDLER | CX_SETS_SIGNAL_STACK,
};

/* A form of a call with other effects: `(arg[argument] & mask) - low <= span`. */
struct cx_variant {
  uint16_t number, argument;
  uint32_t effects, low, span;
  uint64_t mask;
};

extern const struct cx_variant cx_variants[];
extern const size_t cx_variant_count;

/* With a daemon, the calls that its client traps and that no watch may report. The last is -1. */
extern const short *cx_unwatched;
static inline bool cx_has_daemon(void) { return cx_unwatched; }

/* Null for an unknown number. */
const char *cx_call_name(long number);
/* Those of its row in calls.def. */
uint32_t cx_row_effects(long number);
/* Those of all its forms together. */
uint32_t cx_possible_effects(long number);
uint32_t cx_effects(const struct cx_call *call);
/* The address of the path that it names, or 0. `folder` is where a relative one starts. */
uintptr_t cx_call_path(const struct cx_call *call, int *folder);
/* In a hook: the descriptor that it is about, or -1. Reads the path, if the call has both. */
long cx_call_fd(const struct cx_call *call);

#endif
