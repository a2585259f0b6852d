/* Gets each input to where the program looks for it.
 *
 * afl-fuzz deletes and recreates the input file for every run. Taking the input from shared memory
 * and rewriting one file is quicker. But once we have asked for that, afl-fuzz never writes the
 * file, and a mistake would give every run an empty input. So we ask only when we are certain. */
#ifndef AFL_PLUGIN_RUNTIME_INPUT_H
#define AFL_PLUGIN_RUNTIME_INPUT_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* At start, before the program can change its arguments or descriptors. */
void input_find_route(void);
/* Just before the handshake. */
void input_choose(void);
/* Just after it. Moves the shared memory that we asked for out of reach of overflows. */
void input_move_aside(void);
/* The file that the program gets its input from, if that is certain. */
bool input_identify(struct stat *file);
/* The file's path as it stands in the program's arguments, or null for standard input. */
const char *input_spelling(void);
/* Whether the file, or standard input in particular, is filled from shared memory. */
bool input_is_copied(void);
bool input_is_copied_to_stdin(void);
/* Whether the program can see the file's bytes without a call. */
bool input_is_mapped(void);
/* Whether it has no hold on the file, but for standard input if that is the route. */
bool input_has_one_way_in(void);
/* What the program has done that would keep later inputs from a snapshot taken now, or null. */
const char *input_obstacle(void);
/* Returns 0 or -errno. */
long input_deliver(void);
/* For a run that is served a second time. */
void input_rewind(void);
/* A run has changed the file in a way that stat does not show. */
void input_discard_file(void);

#pragma GCC visibility pop
#endif
