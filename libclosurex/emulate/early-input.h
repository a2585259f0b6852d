/* An input file that start-up has opened, but not yet looked at. Opening tells nothing of it, so
 * the snapshot lies later. It holds the null device at that number, and each run its own input. */
#ifndef LIBCLOSUREX_EMULATE_EARLY_INPUT_H
#define LIBCLOSUREX_EMULATE_EARLY_INPUT_H

#include "libclosurex/core/state.h"

struct cx_early_input {
  int number; /* or -1, once start-up has closed it again */
  int status_flags, fd_flags;
  char path[2000];
};

/* Null if there is none. */
static inline struct cx_early_input *cx_early_input(void) {
  struct cx_early_input *early = cx_state()->early_input;
  return early && early->number >= 0 ? early : NULL;
}

/* In a traced start-up, which has just opened it. False if the snapshot must come before that. */
bool cx_early_input_adopt(int number, const char *path);
/* As that start-up is frozen. */
bool cx_early_input_let_go(void);
/* Before a run that is not sealed, with the input in its file. */
bool cx_early_input_open(void);

#endif
