/* The files of a sealed run. Its input and the null device are opened, read and closed in memory.
 * Other descriptors are real, and are used as they are where that cannot block. */
#ifndef LIBCLOSUREX_EMULATE_FILES_H
#define LIBCLOSUREX_EMULATE_FILES_H

#include "libclosurex/core/state.h"

/* In the keeper: whether runs from this snapshot can be served. */
bool cx_files_prepare(void);
void cx_files_begin(const struct cx_input *input);
/* Serves a call on a descriptor or a path. Refuses unless the result is just the kernel's. */
struct cx_verdict cx_files_serve(const struct cx_call *call);
/* Whether the number is the input's. */
bool cx_files_is_input(unsigned long number);
/* Once the input is written: makes the kernel's descriptors what the run believes them to be. */
bool cx_files_make_real(void);
/* Opens the input file as it now is. Returns a descriptor or -errno. */
long cx_files_open_input(void);
const struct cx_input *cx_files_input(void);

#endif
