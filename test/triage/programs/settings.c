// Crashes on an input that begins with `!`, but only if MODE is "two words" and its first argument
// is `@@` itself. The second argument names the input.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  const char *mode = getenv("MODE");
  FILE *input = argc > 2 ? fopen(argv[2], "r") : stdin;
  if (!mode || strcmp(mode, "two words") != 0 || !input) return 0;
  if (fgetc(input) == '!' && (argc == 1 || strcmp(argv[1], "@@") == 0)) abort();
  return 0;
}
