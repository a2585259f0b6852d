/* Copies of small files that sealed runs only read. The stat that each open needs anyway shows
 * whether a copy is still good, and all other calls on it are spared. */
#ifndef LIBCLOSUREX_EMULATE_COPIES_H
#define LIBCLOSUREX_EMULATE_COPIES_H

#include "libclosurex/emulate/open-files.h"

/* In the keeper. If it fails, there are simply no copies. */
void cx_copies_prepare(void);
/* Refuses, having done nothing, if there can be no copy. */
struct cx_verdict cx_copy_open(const struct cx_opening *opening);
/* Whether the run has a descriptor of a copy of this file, which must then not change. */
bool cx_copy_is_open(const struct stat *file);
/* If the descriptor is a copy's, its file is opened for real from now on. */
void cx_copy_give_up(unsigned long number);
/* Before a run that is not sealed, and so may write through a mapping, which no stat shows. */
void cx_copies_forget(void);

#endif
