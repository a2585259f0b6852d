/* Mutations of the messages that follow the boundary. */
#ifndef CLOSUREX_MUTATOR_MESSAGES_H
#define CLOSUREX_MUTATOR_MESSAGES_H

#include "afl-plugin/mutator/bytes.h"
#include "afl-plugin/mutator/sequence.h"

enum { MOST_STACKED = 8 };

struct mutation {
  struct sequence suffix;       /* what is changed */
  const struct sequence *whole; /* the queue entry, prefix included, to borrow from */
  struct sequence other;        /* another entry, to borrow from; may be empty */
  struct dictionary dictionary;
  struct random random;
  struct buffer changed[MOST_STACKED]; /* holds the messages that each step made */
};

/* Makes from one to MOST_STACKED changes to the suffix. */
void mutate_messages(struct mutation *mutation);
void mutation_free(struct mutation *mutation);

#endif
