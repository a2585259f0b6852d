// A libFuzzer-style harness for a library, here the C library's shell pattern matcher.
//
//   closurex-cc -fsanitize=fuzzer -o harness harness.c
//   afl-fuzz -i seeds -o out -- ./harness
//
// Build your library with CC=closurex-cc too, so that its branches count, and add it to the first
// command. `./harness FILE` replays a saved input.

#include <fnmatch.h>
#include <locale.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Optional. It runs once, and every input starts from the state that it leaves.
int LLVMFuzzerInitialize(int *argc, char ***argv) {
  (void)argc;
  (void)argv;
  setlocale(LC_ALL, "C");
  return 0;
}

// One input: a pattern, a newline and a name. It may change globals or call exit().
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *pattern = strndup((const char *)data, size);
  if (!pattern) return 0;

  char *name = strchr(pattern, '\n');
  if (name) {
    *name++ = '\0';
    if (fnmatch(pattern, name, FNM_PATHNAME) == 0) puts("match");
  }
  free(pattern);
  return 0;
}
