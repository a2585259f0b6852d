/* Memory protection keys, which open and close the parked parts of a reserve with no system call.
 *
 * ASan opens two parts for each size class that a run uses. A key closes its pages for a signal
 * handler too, and the program could ask for keys of its own, so only sealed runs use them. Where
 * the CPU has none, or too few, blocks.c changes the rights instead. */
#ifndef LIBCLOSUREX_KEYS_H
#define LIBCLOSUREX_KEYS_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

bool cx_keys_prepare(struct cx_obstacle *obstacle);
/* After a run: whether `range`, which is writable, will be closed by a key when the next begins. */
bool cx_keys_close(struct cx_range range);
/* At a sealed run's calls: from the first on, a handler that is not returned from will be noticed.
 */
void cx_keys_mark(void);
/* False if `range` has no key. */
bool cx_keys_open(struct cx_range range);
/* For a range that has been mapped afresh. */
void cx_keys_forget(struct cx_range range);
/* After a sealed run: opens all for the restore. False if the run had other rights than we gave. */
bool cx_keys_end_run(void);
/* Before any run that is not sealed: closes every range by its rights, and frees the keys. */
bool cx_keys_give_up(void);

#pragma GCC visibility pop
#endif
