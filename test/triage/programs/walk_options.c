/* Prints what afl-options.h makes of a command line on standard input. */
#include <stdio.h>

#include "afl-plugin/common/afl-options.h"

int main(void) {
  static const char *const ends[] = {"", "target", "uncertain", "cut-off"};
  static char line[4096];
  struct afl_options walk = afl_options_of(line, line + fread(line, 1, sizeof line, stdin));
  while (afl_next_option(&walk))
    printf("%c%s%s ", walk.letter, walk.value ? "=" : "", walk.value ? walk.value : "");
  printf("%s", ends[walk.end]);
  if (walk.end == AFL_END_TARGET && walk.word < walk.limit) printf(" %s", walk.word);
}
