// A libFuzzer-style harness. -DLAZY adds set-up on the first call; -DPICKY exits on an empty input.

#include "probe.h"

static char *table;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  note("set-up", "", 0);
  table = strdup("table");
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
#ifdef PICKY
  if (size == 0) exit(1);
#endif
#ifdef LAZY
  static int ready;
  if (!ready++) note("lazy", "", 0);
#endif
  if (strcmp(table, "table") != 0) note("stale", data, size);
  probe(data, size);
  if (size && data[0] != '#') table[0] = '?';
  if (size && data[0] == 'n') {
    if (size == 2) sink = 3;
    return -1;
  }
  return 0;
}
