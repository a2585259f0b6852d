/* The tokens of the dictionaries that afl-fuzz was given with -x. */
#ifndef CLOSUREX_MUTATOR_DICTIONARY_H
#define CLOSUREX_MUTATOR_DICTIONARY_H

#include "afl-plugin/mutator/buffer.h"

/* Starts zeroed. */
struct dictionary {
  struct buffer *tokens;
  size_t count, room;
};

/* What cannot be read is passed over: afl-fuzz reads the same files, and reports it. */
void dictionary_load(struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);

#endif
