// A libFuzzer harness that prints on every call, the driver's warm-up too, and counts its calls.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static int calls;
  fprintf(stderr, "call %d with %zu bytes\n", ++calls, size);
  puts("this stays in the buffer");
  if (size && data[0] == '!') abort();
  return 0;
}
