/* Keeps each write as it was made: a header, then its bytes. */
#include "libclosurex/emulate/held-output.h"
#include "libclosurex/descriptors/table.h"

struct piece {
  int fd;
  unsigned size;
};

static size_t room_for(size_t size) { return sizeof(struct piece) + ((size + 7) & ~7UL); }

bool cx_output_hold(struct cx_held_output *output, int fd, const void *data, size_t size) {
  if (size > sizeof output->pieces || room_for(size) > sizeof output->pieces - output->size)
    return false;
  struct piece *piece = (struct piece *)(output->pieces + output->size);
  *piece = (struct piece){fd, size};
  cx_copy(piece + 1, data, size);
  output->size += room_for(size);
  return true;
}

void cx_output_write(const struct cx_held_output *output) {
  for (size_t at = 0; at < output->size;) {
    const struct piece *piece = (const struct piece *)(output->pieces + at);
    if (!cx_fd_discards(piece->fd)) cx_write_all(piece->fd, piece + 1, piece->size);
    at += room_for(piece->size);
  }
}
