/* Finds the file that a call means, from the caller's own process or from another. */
#ifndef LIBCLOSUREX_ROLLBACK_RESOLVE_H
#define LIBCLOSUREX_ROLLBACK_RESOLVE_H

#include "libclosurex/rollback/journal.h"

struct cx_target {
  /* Without symbolic links. Empty if the file has no name, or the call is sure to fail. */
  char path[PATH_MAX];
  struct stat file;     /* zero if there is none */
  bool is_out_of_reach; /* it has a name, but no path leads us to that */
};

/* The kernel would find the file, but we cannot. */
#define CX_NO_PATH (-ESTALE)

enum { CX_FOLLOW = 1, CX_EMPTY_IS_FOLDER = 2, CX_FOLDER_IS_ROOT = 4 };

/* Returns 0, or -errno if we cannot tell. */
long cx_resolve(const struct cx_call *call, int folder, const char *path, int how,
                struct cx_target *target);
/* The same for a link of /proc to a file that is in use. */
long cx_resolve_link(const char *link, struct cx_target *target);

#endif
