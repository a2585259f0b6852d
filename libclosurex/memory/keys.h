/* Memory protection keys, which open and close the parked parts of a reserve with no system call.
 *
 * ASan opens two parts for each size class that a run uses. A key closes its pages for a signal
 * handler too, and the program could ask for keys of its own, so only sealed runs use them. Where
 * the CPU has none, or too few, reserves.c changes the rights instead. */
#ifndef LIBCLOSUREX_MEMORY_KEYS_H
#define LIBCLOSUREX_MEMORY_KEYS_H

#include "libclosurex/snapshot.h"

struct cx_outcome cx_keys_prepare(void);
/* After a run: whether `range`, which is writable, will be closed by a key when the next begins. */
bool cx_keys_close(struct cx_range range);
bool cx_keys_hold_any_of(struct cx_range range);
/* False if `range` has no key. */
bool cx_keys_open(struct cx_range range);
/* For a range that has been mapped afresh. */
void cx_keys_forget(struct cx_range range);
/* After a sealed run: opens all for the restore. */
void cx_keys_end_run(void);
/* When sealing ends: gives every range the rights that the run believes it has, and frees the keys.
 */
bool cx_keys_give_up(void);

#endif
