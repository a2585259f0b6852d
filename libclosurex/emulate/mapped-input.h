/* A sealed run's mapping of its input, which is a copy in anonymous memory. */
#ifndef LIBCLOSUREX_EMULATE_MAPPED_INPUT_H
#define LIBCLOSUREX_EMULATE_MAPPED_INPUT_H

#include "libclosurex/core/state.h"

struct cx_mapped_input {
  struct cx_range range; /* empty if there is none */
  int rights, flags;
};

/* Serves a call with the effect CX_MAPS, unless it could tell the copy from the file. */
bool cx_mapped_input_serve(struct cx_mapped_input *copy, const struct cx_call *call, long *result);
/* Once the input is written: maps the file in the copy's place. */
bool cx_mapped_input_make_real(const struct cx_mapped_input *copy);

#endif
