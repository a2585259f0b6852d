/* The arguments after the first, which choose what a test daemon does. */
#include <string.h>

static char **words;

static int has(const char *word) {
  for (char **at = words + 2; *at; at++)
    if (!strcmp(*at, word)) return 1;
  return 0;
}
