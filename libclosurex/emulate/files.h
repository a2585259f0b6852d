/* The files of a sealed run. Its input, the null device and the files that it writes from their
 * start are in memory. Other files are real, and are used as they are where that cannot block. */
#ifndef LIBCLOSUREX_EMULATE_FILES_H
#define LIBCLOSUREX_EMULATE_FILES_H

#include "libclosurex/core/state.h"

/* In the keeper: whether runs from this snapshot can be served. */
bool cx_files_prepare(void);
void cx_files_begin(const struct cx_input *input);
/* Serves a call on a descriptor or a path. Refuses unless the result is just the kernel's. */
struct cx_verdict cx_files_serve(const struct cx_call *call);
/* Whether the number is the input's; whether it is a file's that the kernel has as the run does. */
bool cx_files_is_input(unsigned long number);
bool cx_files_is_real(unsigned long number);
/* Once the input is written: makes the kernel's descriptors what the run believes them to be. */
bool cx_files_make_real(void);
/* After a run that has stayed sealed. */
void cx_files_end(void);
/* Opens the input file as it now is. Returns a descriptor or -errno. */
long cx_files_open_input(void);
const struct cx_input *cx_files_input(void);

#endif
