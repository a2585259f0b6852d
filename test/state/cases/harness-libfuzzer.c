// LLVMFuzzerInitialize runs once and every LLVMFuzzerTestOneInput call sees the state it left.
//
// inputs: a bb crash
// outcomes: 'exit 0' 'exit 0' 'signal SIGABRT'
// expect: in-place in-place crash
// flags: -fsanitize=fuzzer
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *table;
int set_ups, calls;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  table = strdup("table");
  set_ups++;
  return fflush(stdout); // Keeps the driver's banner out of the runs.
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0 || data[0] < 'a') return 0; // The driver makes a warm-up call of its own.
  printf("%.*s %s %d %d\n", (int)size, data, table, set_ups, calls++);
  fflush(stdout);
  table[0] = data[0];
  if (data[0] == 'c') abort();
  return 0;
}
