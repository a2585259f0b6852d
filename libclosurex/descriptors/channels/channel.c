/* What every kind of channel needs. */
#include "libclosurex/descriptors/channels/channel.h"

struct cx_channel *cx_channel_add(int fd, enum cx_channel_kind kind) {
  struct cx_channels *all = cx_state()->channels;
  if (!all->scratch) all->scratch = cx_allocate(CX_LONGEST_CHUNK, false);
  struct cx_channel *channel = cx_allocate(sizeof *channel, false);
  if (!channel || !all->scratch) {
    cx_channels_complain("out of memory, so some descriptors are shared between runs; raise -m");
    return NULL;
  }
  struct stat file = {0};
  cx_sys(fstat, fd, &file);
  *channel = (struct cx_channel){.kind = kind, .fd = fd, .inode = file.st_ino};
  channel->status_flags = (int)cx_sys(fcntl, fd, F_GETFL);
  channel->closes_on_exec = cx_sys(fcntl, fd, F_GETFD) & FD_CLOEXEC;
  channel->events = cx_poll_one(fd, POLLIN | POLLRDHUP, 0);
  *all->end = channel;
  all->end = &channel->next;
  return channel;
}

long cx_channel_info(struct cx_channel *channel, void (*visit)(const char *, void *)) {
  char path[40];
  cx_format(path, "/proc/self/fdinfo/%d", channel->fd);
  return cx_each_line(path, visit, channel);
}

/* The number is in use, by the last run's object, so `made` is another. */
bool cx_channel_place(const struct cx_channel *channel, long made) {
  bool placed = cx_move_fd(made, channel->fd, channel->closes_on_exec) >= 0;
  if (placed)
    cx_sys(fcntl, channel->fd, F_SETFL, channel->status_flags);
  else
    cx_channel_complain(channel, "could not be made anew");
  return placed;
}

bool cx_is_channel(int fd) {
  if (!cx_state()->channels) return false;
  CX_EACH_CHANNEL(channel) if (channel->fd == fd) return true;
  return false;
}

bool cx_channel_is_as_renewed(int fd, ino_t inode) {
  if (!cx_state()->channels) return false;
  CX_EACH_CHANNEL(channel) if (channel->fd == fd) return channel->first_inode == inode;
  return false;
}
