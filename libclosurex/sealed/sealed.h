/* Sealed runs: runs that never reach the kernel.
 *
 * Most runs only read their input, allocate memory and print to the null device, and those system
 * calls can cost more than the program's own work. A sealed run gets them from hooks instead, with
 * its input in memory, and has no effect outside the process. Syscall user dispatch (Linux 5.11)
 * catches every call that the hooks do not serve. That breaks the seal: the run is dropped, and
 * made again as an ordinary one. So is a sealed run that dies or takes long. */
#ifndef LIBCLOSUREX_SEALED_SEALED_H
#define LIBCLOSUREX_SEALED_SEALED_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

enum { CX_SEAL_BROKEN = -1 };

struct cx_sealed_input {
  const char *path; /* as the program was given it, or null for standard input */
  struct stat file; /* which exists, with other contents */
  const uint8_t *data;
  size_t size;
};

/* In the keeper: whether runs from this snapshot can be sealed. `own_maps` as for cx_can_carry().
 */
bool cx_sealed_prepare(const void *const *own_maps, size_t count);
/* Like cx_run(), and cx_restore() follows either way. May return CX_SEAL_BROKEN. */
int cx_run_sealed(const struct cx_sealed_input *input);
/* After a sealed run that counts: writes its output. */
void cx_sealed_write_output(void);
/* How many system calls it was spared. */
unsigned cx_sealed_calls(void);

/* ---- For the rest of the library ---- */

/* From the gate. Does not return if the call breaks the seal. */
long cx_sealed_serve(const struct cx_call *call);
/* Gives the program back its SIGSYS, and takes away what only sealed runs may meet. */
void cx_sealed_disarm(void);
/* In the keeper, at every tick. */
void cx_sealed_mind(pid_t runner);

#pragma GCC visibility pop
#endif
