/* Whether a snapshot later than the origin would lose something. See cx_can_carry(). */
#ifndef LIBCLOSUREX_SNAPSHOT_CARRY_H
#define LIBCLOSUREX_SNAPSHOT_CARRY_H

#pragma GCC visibility push(hidden)

void cx_carry_note_origin(void);

#pragma GCC visibility pop
#endif
