// A libFuzzer harness that crashes on what only its own mutators can make. $FAULT names a way in
// which they fail on every hundredth call.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

static uint64_t key;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  key = 0x100000001b3;
  return 0;
}

static uint64_t sum(const uint8_t *data, size_t size) {
  uint64_t total = 5;
  while (size--) total = (total ^ *data++) * key;
  return total;
}

static size_t seal(uint8_t *data, size_t size) {
  uint64_t total = sum(data + 8, size);
  memcpy(data, &total, 8);
  return size + 8;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  static int calls;
  const char *fault = getenv("FAULT");
  if (fault && ++calls == 100 && strcmp(fault, "crash") == 0) abort();
  while (calls == 100) pause();
  data[8] = 'M';
  return seal(data, 1 + LLVMFuzzerMutate(data + 9, size > 9 ? size - 9 : 0, most - 9));
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *child, size_t most, unsigned seed) {
  memcpy(child + 8, (uint8_t[]){'X', first[first_size - 1], second[second_size - 1]}, 3);
  return seal(child, 3);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 11 || memcmp(data, (uint64_t[]){sum(data + 8, size - 8)}, 8) != 0) return 0;
  if (data[8] == 'M' && size > 40) abort();
  if (data[8] == 'X' && data[9] != data[10]) __builtin_trap();
  return 0;
}
