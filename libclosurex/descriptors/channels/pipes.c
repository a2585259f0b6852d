/* Pipes whose two ends are both the program's, or whose other end is closed. */
#include "libclosurex/descriptors/channels/channel.h"

static bool reads(const struct cx_channel *end) {
  return (end->status_flags & O_ACCMODE) == O_RDONLY;
}

/* Looks for the other end. False if the pipe has been opened again, through /proc. */
static bool find_peer(struct cx_channel *channel) {
  bool is_plain = (channel->status_flags & O_ACCMODE) != O_RDWR;
  CX_EACH_CHANNEL(other) {
    bool is_end = other->kind == CX_UNSORTED_PIPE || other->kind == CX_LEFT_ALONE;
    if (other == channel || !is_end || other->inode != channel->inode) continue;
    is_plain &= !channel->peer && other->kind != CX_LEFT_ALONE && reads(other) != reads(channel);
    channel->peer = other;
  }
  return is_plain;
}

void cx_pipe_save(struct cx_channel *channel) {
  if (!find_peer(channel) || (!channel->peer && !(channel->events & (POLLHUP | POLLERR)))) {
    cx_channel_leave_alone(channel, "is a pipe that is also open elsewhere");
    return;
  }
  struct cx_channel *peer = channel->peer;
  channel->kind = CX_PIPE;
  channel->pipe_size = cx_sys(fcntl, channel->fd, F_GETPIPE_SZ);
  if (peer) {
    peer->kind = CX_SECOND_END;
    peer->peer = channel;
  }
  struct cx_channel *reader = reads(channel) ? channel : peer;
  if (reader) cx_content_save(reader);
}

static void place_or_close(const struct cx_channel *end, int made) {
  if (end)
    cx_channel_place(end, made);
  else
    cx_sys(close, made);
}

void cx_pipe_renew(struct cx_channel *channel) {
  const long usual_size = 16 * CX_PAGE;
  const struct cx_channel *reader = reads(channel) ? channel : channel->peer;
  const struct cx_channel *writer = reads(channel) ? channel->peer : channel;
  int ends[2] = {-1, -1};
  long result = cx_sys(pipe2, ends, O_NONBLOCK | (writer ? writer->status_flags & O_DIRECT : 0));
  if (result < 0) {
    cx_channel_place(channel, result);
    return;
  }
  if (channel->pipe_size != usual_size) cx_sys(fcntl, ends[1], F_SETPIPE_SZ, channel->pipe_size);
  if (reader) cx_content_refill(reader, ends[1]);
  place_or_close(reader, ends[0]);
  place_or_close(writer, ends[1]);
}
