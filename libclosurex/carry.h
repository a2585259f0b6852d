/* Whether a snapshot later than the origin would lose something. See cx_can_carry(). */
#ifndef LIBCLOSUREX_CARRY_H
#define LIBCLOSUREX_CARRY_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

void cx_carry_note_origin(void);
/* After a refusal: whether it may have been chance, which the origin's next child can tell. */
bool cx_carry_needs_second_look(void);

#pragma GCC visibility pop
#endif
