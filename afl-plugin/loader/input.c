// Reads the input of one run.

#include "afl-plugin/loader/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

int __closurex_input(const uint8_t **data, size_t *size);

enum { FIRST_CAPACITY = 4096 };

// The block may be empty, but it is never NULL: harnesses pass it to memcpy.
static uint8_t *resize(uint8_t *block, size_t size) {
  block = realloc(block, size ? size : 1);
  if (!block) fail(EX_OSERR, "no memory for an input of %zu bytes", size);
  return block;
}

static uint8_t *read_to_end(int fd, const char *name, size_t *size) {
  size_t capacity = FIRST_CAPACITY;
  uint8_t *data = resize(NULL, capacity);
  *size = 0;
  for (;;) {
    ssize_t count = read(fd, data + *size, capacity - *size);
    if (count == 0) return resize(data, *size);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(EX_NOINPUT, "cannot read %s: %s", name, strerror(errno));
    *size += (size_t)count;
    if (*size == capacity) data = resize(data, capacity *= 2);
  }
}

static uint8_t *read_file(const char *path, size_t *size) {
  int fd = open(path, O_RDONLY);
  if (fd < 0) fail(EX_NOINPUT, "cannot open %s: %s", path, strerror(errno));
  uint8_t *data = read_to_end(fd, path, size);
  close(fd);
  return data;
}

uint8_t *read_input(const char *path, size_t *size) {
  if (path) return read_file(path, size);
  const uint8_t *shared;
  if (__closurex_input(&shared, size)) return memcpy(resize(NULL, *size), shared, *size);
  return read_to_end(STDIN_FILENO, "standard input", size);
}
