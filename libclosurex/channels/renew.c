/* Gives a run its channels, each kind after those that it depends on. */
#include "libclosurex/channels/channel.h"

static int exec_flag(const struct cx_channel *channel) {
  return channel->closes_on_exec ? O_CLOEXEC : 0;
}

/* The number is in use, by the last run's object, so `made` is another. */
bool cx_channel_place(const struct cx_channel *channel, long made) {
  bool placed = made >= 0 && cx_sys(dup3, made, channel->fd, exec_flag(channel)) >= 0;
  if (made >= 0) cx_sys(close, made);
  if (placed)
    cx_sys(fcntl, channel->fd, F_SETFL, channel->status_flags);
  else
    cx_channel_complain(channel, "could not be made anew");
  return placed;
}

static void make_anew(struct cx_channel *channel) {
  switch (channel->kind) {
  case CX_EVENTFD:
  case CX_TIMERFD:
  case CX_SIGNALFD: cx_counter_renew(channel); break;
  case CX_EPOLL: cx_channel_place(channel, cx_sys(epoll_create1, 0)); break;
  case CX_PIPE: cx_pipe_renew(channel); break;
  case CX_BLANK_SOCKET:
  case CX_SOCKET_PAIR:
  case CX_CONNECTION: cx_socket_renew(channel); break;
  default: break;
  }
}

void cx_channels_renew(void) {
  if (!cx_state()->channels || !cx_state()->channels->first) return;
  CX_EACH_CHANNEL(channel) if (channel->kind >= CX_LISTENER) cx_socket_clean(channel);
  CX_EACH_CHANNEL(channel) make_anew(channel);
  CX_EACH_CHANNEL(channel) {
    if (channel->kind == CX_COPY) cx_sys(dup3, channel->peer->fd, channel->fd, exec_flag(channel));
  }
  CX_EACH_CHANNEL(channel) if (channel->kind == CX_EPOLL) cx_epoll_refill(channel);
}
