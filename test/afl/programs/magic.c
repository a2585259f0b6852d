// Crashes on an 8-byte value that only CmpLog can find. With -DLIBRARY it is a harness.

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint64_t value;
  if (size < sizeof value) return 0;
  memcpy(&value, data, sizeof value);
  if (value == 0x8d3f61c5e7a2490b) abort();
  return size > 64 && strcmp((const char *)data, "a call that CmpLog hooks") == 0;
}

#ifndef LIBRARY
int main(int argc, char **argv) {
  static uint8_t data[64];
  ssize_t size = read(argc > 1 ? open(argv[1], O_RDONLY) : STDIN_FILENO, data, sizeof data);
  return size < 0 || LLVMFuzzerTestOneInput(data, size);
}
#endif
