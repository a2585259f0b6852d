// Prints the tokens that the mutator takes from the dictionaries on this command line.
#include <stdio.h>

#include "afl-plugin/mutator/dictionary.h"

int main(void) {
  struct dictionary dictionary = {0};
  dictionary_load(&dictionary);
  for (size_t i = 0; i < dictionary.count; i++) {
    fwrite(dictionary.tokens[i].bytes, 1, dictionary.tokens[i].size, stdout);
    putchar('\n');
  }
}
