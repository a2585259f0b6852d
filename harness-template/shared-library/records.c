// A harness that lives in a shared library, beside the code that it tests.
//
//   closurex-cc -shared -fPIC -o librecords.so records.c
//   afl-fuzz -i seeds -o out -- closurex-loader ./librecords.so
//
// `closurex-loader ./librecords.so FILE` replays a saved input.

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// Stands for your library: counts records, each a length digit and that many bytes.
int count_records(const uint8_t *data, size_t size) {
  int count = 0;
  for (size_t at = 0; at < size; count++) {
    if (data[at] < '0' || data[at] > '9') return -1;
    size_t length = data[at++] - (size_t)'0';
    if (length > size - at) return -1;
    at += length;
  }
  return count;
}

// The loader looks this name up, so keep it exported. In C++, add extern "C".
__attribute__((visibility("default"))) int LLVMFuzzerTestOneInput(const uint8_t *data,
                                                                  size_t size) {
  printf("%d records\n", count_records(data, size));
  return 0;
}
