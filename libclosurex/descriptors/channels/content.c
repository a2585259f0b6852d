/* What waits to be read in a pipe or a socket: saved, thrown away and put back. */
#include "libclosurex/descriptors/channels/channel.h"

/* Bounds the work if some other process keeps writing. */
enum { MOST_CHUNKS = 1 << 16 };

static bool is_pipe(const struct cx_channel *channel) {
  return channel->kind == CX_PIPE ||
         (channel->kind == CX_SECOND_END && channel->peer->kind == CX_PIPE);
}

/* Reads into the scratch buffer, without waiting. Negative when nothing is left. */
static long take_chunk(const struct cx_channel *channel, struct msghdr *header) {
  struct iovec scratch = {cx_state()->channels->scratch, CX_LONGEST_CHUNK};
  if (is_pipe(channel)) {
    if (!(cx_poll_one(channel->fd, POLLIN, 0) & POLLIN)) return -EAGAIN;
    return cx_sys(readv, channel->fd, &scratch, 1);
  }
  header->msg_iov = &scratch;
  header->msg_iovlen = 1;
  long size = cx_sys(recvmsg, channel->fd, header, MSG_DONTWAIT);
  header->msg_iov = NULL;
  /* Nothing read is an empty datagram, unless the other end has finished. */
  return size == 0 && cx_poll_one(channel->fd, POLLRDHUP, 0) & POLLRDHUP ? -EAGAIN : size;
}

void cx_content_save(struct cx_channel *channel) {
  struct cx_chunk **end = &channel->content;
  for (int count = 0; count < MOST_CHUNKS; count++) {
    struct cx_address sender = {0};
    struct msghdr header = {.msg_name = &sender.local, .msg_namelen = sizeof sender.local};
    long size = take_chunk(channel, &header);
    if (size < 0) return;
    struct cx_chunk *chunk = cx_allocate(sizeof *chunk + size, false);
    if (!chunk || header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) break;
    sender.size = header.msg_namelen;
    *chunk = (struct cx_chunk){.sender = sender, .size = size};
    cx_copy(chunk->bytes, cx_state()->channels->scratch, size);
    *end = chunk;
    end = &chunk->next;
  }
  cx_channel_complain(channel, "held ancillary data or too much at the snapshot, which is lost");
}

/* A read also reports, and so clears, an error that a run left pending. */
void cx_content_discard(const struct cx_channel *channel) {
  for (int count = 0, errors = 0; count < MOST_CHUNKS && errors < 2; count++) {
    long size = take_chunk(channel, &(struct msghdr){0});
    if (size == -EAGAIN) return;
    errors += size < 0;
  }
}

void cx_content_refill(const struct cx_channel *channel, long other_end) {
  for (const struct cx_chunk *chunk = channel->content; chunk; chunk = chunk->next) {
    long written = is_pipe(channel) ? cx_sys(write, other_end, chunk->bytes, chunk->size)
                                    : cx_sys(sendto, other_end, chunk->bytes, chunk->size,
                                             MSG_DONTWAIT | MSG_NOSIGNAL);
    if (written != (long)chunk->size) cx_channel_complain(channel, "could not be refilled");
  }
}
