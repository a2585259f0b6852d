/* What a program writes to standard output and standard error while it must have no effects. */
#ifndef LIBCLOSUREX_EMULATE_HELD_OUTPUT_H
#define LIBCLOSUREX_EMULATE_HELD_OUTPUT_H

#include "libclosurex/base/os.h"

struct cx_held_output {
  size_t size;
  _Alignas(8) char pieces[32768];
};

/* False if there is no room. */
bool cx_output_hold(struct cx_held_output *output, int fd, const void *data, size_t size);
void cx_output_write(const struct cx_held_output *output);

#endif
