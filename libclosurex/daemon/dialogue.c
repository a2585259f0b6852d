/* See dialogue.h. */
#include "libclosurex/daemon/dialogue.h"

struct cx_dialogue *cx_dialogue;

bool cx_dialogue_create(void) {
  long memory = cx_daemon->take_snapshot
                    ? (long)cx_allocate(sizeof *cx_dialogue, true)
                    : cx_sys(mmap, NULL, sizeof *cx_dialogue, CX_READ_WRITE, CX_ANONYMOUS, -1, 0);
  cx_dialogue = (struct cx_dialogue *)memory;
  return memory && !cx_failed(memory);
}

void cx_dialogue_add_reply(int link, size_t size, bool is_packet) {
  struct cx_reply *reply = &cx_dialogue->replies[link];
  reply->size += size;
  if (is_packet) reply->packet_ends[reply->packet_count++] = reply->size;
  if (reply->size >= CX_LONGEST_REPLY || reply->packet_count == CX_MOST_PACKETS)
    cx_dialogue_show_reply(link);
}

void cx_dialogue_show_reply(int link) {
  struct cx_reply *reply = &cx_dialogue->replies[link];
  size_t start = 0;
  for (size_t i = 0; i < reply->packet_count; start = reply->packet_ends[i++])
    cx_daemon->show(link, false, reply->bytes + start, reply->packet_ends[i] - start);
  if (start < reply->size) cx_daemon->show(link, false, reply->bytes, reply->size);
  reply->size = reply->packet_count = 0;
}
