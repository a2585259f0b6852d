/* The descriptors of a sealed run, which exist only here. */
#ifndef LIBCLOSUREX_SEALED_FILES_H
#define LIBCLOSUREX_SEALED_FILES_H

#include "libclosurex/held-output.h"
#include "libclosurex/sealed/sealed.h"

#pragma GCC visibility push(hidden)

enum { CX_SEALED_FDS = 16 };

struct cx_sealed_fd {
  enum { CX_FD_CLOSED, CX_FD_INPUT, CX_FD_NULL, CX_FD_OUTPUT, CX_FD_READABLE, CX_FD_OTHER } kind;
  int fd_flags, status_flags;
  off_t offset;
};

struct cx_sealed_files {
  const struct cx_sealed_input *input;
  struct cx_sealed_fd fds[CX_SEALED_FDS], at_start[CX_SEALED_FDS];
  struct stat null_device;
  struct cx_held_output output;
};

bool cx_sealed_files_prepare(struct cx_sealed_files *files);
void cx_sealed_files_begin(struct cx_sealed_files *files, const struct cx_sealed_input *input);
/* The open descriptor with this number, or null. */
struct cx_sealed_fd *cx_sealed_fd(struct cx_sealed_files *files, unsigned long number);
/* False if it cannot give exactly what the kernel would. */
bool cx_sealed_files_serve(struct cx_sealed_files *files, const struct cx_call *call, long *result);

#pragma GCC visibility pop
#endif
