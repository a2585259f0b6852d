/* The socket options that are put back: those that change what a program on loopback can see. */
#include <netinet/tcp.h>

#include "libclosurex/descriptors/channels/channel.h"

static const struct {
  int level, name;
} known[CX_SOCKET_OPTIONS] = {
    {SOL_SOCKET, SO_BROADCAST}, {SOL_SOCKET, SO_KEEPALIVE},  {SOL_SOCKET, SO_LINGER},
    {SOL_SOCKET, SO_OOBINLINE}, {SOL_SOCKET, SO_PASSCRED},   {SOL_SOCKET, SO_RCVBUF},
    {SOL_SOCKET, SO_RCVLOWAT},  {SOL_SOCKET, SO_RCVTIMEO},   {SOL_SOCKET, SO_REUSEADDR},
    {SOL_SOCKET, SO_SNDBUF},    {SOL_SOCKET, SO_SNDTIMEO},   {SOL_SOCKET, SO_TIMESTAMP},
    {IPPROTO_IP, IP_PKTINFO},   {IPPROTO_IPV6, IPV6_V6ONLY}, {IPPROTO_TCP, TCP_CORK},
    {IPPROTO_TCP, TCP_NODELAY},
};

bool cx_socket_option_is_known(int level, int name) {
  for (int index = 0; index < CX_SOCKET_OPTIONS; index++)
    if (known[index].level == level && known[index].name == name) return true;
  return false;
}

/* The size is 0 if the socket has no such option. */
static struct cx_option get(int fd, int index) {
  struct cx_option option = {.size = sizeof option.value};
  if (cx_sys(getsockopt, fd, known[index].level, known[index].name, option.value, &option.size) < 0)
    option.size = 0;
  return option;
}

void cx_socket_options_save(struct cx_channel *channel) {
  for (int index = 0; index < CX_SOCKET_OPTIONS; index++) {
    channel->socket.options[index] = get(channel->fd, index);
    if (channel->socket.options[index].size) channel->socket.options_to_check |= 1U << index;
  }
}

/* The kernel doubles a buffer size that it is given. */
static void set(int fd, int index, struct cx_option option) {
  int level = known[index].level, name = known[index].name;
  if (level == SOL_SOCKET && (name == SO_RCVBUF || name == SO_SNDBUF)) option.value[0] /= 2;
  cx_sys(setsockopt, fd, level, name, option.value, option.size);
}

void cx_socket_options_restore(struct cx_channel *channel, bool is_new) {
  for (int index = 0; index < CX_SOCKET_OPTIONS; index++) {
    if (!(channel->socket.options_to_check & 1U << index)) continue;
    const struct cx_option *saved = &channel->socket.options[index];
    struct cx_option now = get(channel->fd, index);
    if (cx_common(&now, saved, sizeof now) != sizeof now)
      set(channel->fd, index, *saved);
    else if (is_new)
      channel->socket.options_to_check &= ~(1U << index);
  }
}
