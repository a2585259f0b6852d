/* Mutations inside one message. */
#ifndef CLOSUREX_MUTATOR_BYTES_H
#define CLOSUREX_MUTATOR_BYTES_H

#include "afl-plugin/mutator/dictionary.h"
#include "afl-plugin/mutator/random.h"

/* Makes one change to `message`. It may borrow from `donor`, which is some other message. */
void mutate_bytes(struct buffer *message, struct span donor, const struct dictionary *dictionary,
                  struct random *random);

#endif
