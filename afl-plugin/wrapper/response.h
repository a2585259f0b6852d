// Reads response files (@FILE), to learn what a command asks for. The compiler gets them unread.

#ifndef CLOSUREX_WRAPPER_RESPONSE_H
#define CLOSUREX_WRAPPER_RESPONSE_H

#include "afl-plugin/wrapper/util.h"

// Adds `word`, or the words that it stands for if it names a response file.
void add_expanded(struct words *words, const char *word);

#endif
