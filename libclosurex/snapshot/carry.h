/* Whether a snapshot later than the origin would lose something. See cx_can_carry(). */
#ifndef LIBCLOSUREX_SNAPSHOT_CARRY_H
#define LIBCLOSUREX_SNAPSHOT_CARRY_H

void cx_carry_note_origin(void);

#endif
