// See interfaces.h.
#include "afl-plugin/cli/import/interfaces.h"

#include <pcap/dlt.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/quit.h"

enum { SECTION = 0x0a0d0d0a, INTERFACE = 1, OLD_PACKET = 2, SIMPLE_PACKET = 3, PACKET = 6 };
enum { SHORTEST_BLOCK = 12, SAVED_AS_RAW = 101 };

struct stream {
  FILE *file;
  struct interfaces *interfaces;
  bool is_pcapng, is_big_endian;
  uint8_t head[SHORTEST_BLOCK + 4]; // of the current block
  size_t head_size, given, size;
};

static uint32_t number_at(const struct stream *stream, size_t at, size_t width) {
  uint32_t number = 0;
  for (size_t i = 0; i < width; i++)
    number = number << 8 | stream->head[at + (stream->is_big_endian ? i : width - 1 - i)];
  return number;
}

// A link type and a snapshot length of zero will do for all.
static void add_interface(struct stream *stream) {
  struct interfaces *all = stream->interfaces;
  int type = (int)number_at(stream, 8, 2);
  all->link_types = reallocate(all->link_types, all->count + 1, sizeof type);
  all->link_types[all->count++] = type == SAVED_AS_RAW ? DLT_RAW : type;
  stream->head_size += fread(stream->head + SHORTEST_BLOCK, 1, 4, stream->file);
  memset(stream->head + 8, 0, 8);
}

// What is not a sound block goes to libpcap as it is, with all that follows.
static void begin_block(struct stream *stream) {
  stream->head_size = fread(stream->head, 1, SHORTEST_BLOCK, stream->file);
  stream->given = 0;
  stream->size = SIZE_MAX;
  uint32_t type = number_at(stream, 0, 4);
  if (type == SECTION) {
    stream->is_pcapng = true;
    stream->is_big_endian = stream->head[8] == 0x1a;
    stream->interfaces->count = 0;
  }
  size_t size = number_at(stream, 4, 4);
  if (!stream->is_pcapng || stream->head_size < SHORTEST_BLOCK || size < SHORTEST_BLOCK) return;
  stream->size = size;
  if (type == INTERFACE && size >= sizeof stream->head) add_interface(stream);
  if (type == PACKET || type == OLD_PACKET || type == SIMPLE_PACKET)
    stream->interfaces->current =
        type == SIMPLE_PACKET ? 0 : number_at(stream, 8, type == PACKET ? 4 : 2);
}

// Never beyond a block's end, so that stdio does not read ahead of libpcap.
static ssize_t read_some(void *cookie, char *data, size_t size) {
  struct stream *stream = cookie;
  if (stream->given == stream->size) begin_block(stream);
  bool is_in_head = stream->given < stream->head_size;
  size_t left = (is_in_head ? stream->head_size : stream->size) - stream->given;
  if (size > left) size = left;
  if (is_in_head)
    memcpy(data, stream->head + stream->given, size);
  else
    size = fread(data, 1, size, stream->file);
  stream->given += size;
  return !size && ferror(stream->file) ? -1 : (ssize_t)size;
}

static int close_stream(void *cookie) {
  struct stream *stream = cookie;
  int result = stream->file == stdin ? 0 : fclose(stream->file);
  free(stream->interfaces->link_types);
  free(stream);
  return result;
}

FILE *with_interfaces_alike(FILE *file, struct interfaces *interfaces) {
  struct stream *stream = allocate(1, sizeof *stream);
  *stream = (struct stream){.file = file, .interfaces = interfaces};
  FILE *alike = fopencookie(stream, "r", (cookie_io_functions_t){read_some, .close = close_stream});
  if (!alike) fail_out_of_memory();
  return alike;
}
