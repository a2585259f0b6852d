/* The x86-64 system calls, each with its name and with what the watch does about it. */
#ifndef LIBCLOSUREX_CALLS_H
#define LIBCLOSUREX_CALLS_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* "Inherited" descriptors were open at the snapshot; "hidden" ones are ours. */
enum cx_rule {
  CX_SPOILS,   /* changes something that we do not undo; also every unknown number */
  CX_HARMLESS, /* changes nothing in the process, or only what closing descriptors undoes */
  CX_WATCHED,  /* always reported; watch.c decides */
  CX_USES_FD,  /* harmless, unless the first argument is a hidden descriptor */
  CX_EDITS_FD, /* harmless, unless it is a hidden or an inherited one */
  /* These depend on their arguments in ways of their own: see filter.c. */
  CX_CLOCK,
  CX_DUP2,
  CX_FCNTL,
  CX_IOCTL,
  CX_MADVISE,
  CX_PRLIMIT,
  CX_SIGACTION,
  CX_SIGNAL_STACK,
  CX_RULE_COUNT,
};

/* The first number that the table does not know. */
long cx_call_count(void);
enum cx_rule cx_call_rule(long number);
/* Null for an unknown number. */
const char *cx_call_name(long number);

#pragma GCC visibility pop
#endif
