/* Drafts: files that a sealed run writes from their start, whose contents are kept in memory.
 *
 * With real files, a draft is opened in the kernel but not emptied, and is written out in one piece
 * when it is closed or the run ends; by the runner's parent, if it is killed. Under rollback the
 * file is not touched at all unless the seal breaks. */
#ifndef LIBCLOSUREX_EMULATE_DRAFTS_H
#define LIBCLOSUREX_EMULATE_DRAFTS_H

#include "libclosurex/emulate/open-files.h"

/* In the origin. If it fails, there are simply no drafts. */
void cx_drafts_create(void);
/* For a regular file or a missing one. Refuses, having done nothing, if it cannot be a draft. */
struct cx_verdict cx_draft_open(const struct cx_opening *opening);
/* Whether a draft has a path that is spelled just so. The next three need that. */
bool cx_draft_named(const char *path);
struct cx_verdict cx_draft_open_again(const struct cx_opening *opening);
struct cx_verdict cx_draft_look_up(const struct cx_call *call, const char *path);
struct cx_verdict cx_draft_remove(const char *path);
/* Whether a draft may show in a look-up by another spelling, which has found `file` or nothing. */
bool cx_drafts_concern(const char *path, const struct stat *file);

/* Gives the kernel their names and contents. Their descriptors can be made real until they are
 * dropped. */
bool cx_drafts_make_real(void);
void cx_drafts_drop(void);
/* After a run that has stayed sealed. */
void cx_drafts_end(void);

#endif
