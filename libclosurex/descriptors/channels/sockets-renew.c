/* Makes socket pairs and the program's connections to itself anew, and cleans the sockets that
 * stay. It sends to no address but one that a socket of the program is bound to. */
#include "libclosurex/descriptors/channels/channel.h"

enum { PATIENCE_MILLIS = 1000, MOST_DROPPED = 1 << 16 };

static long make_socket(const struct cx_socket *like, int flags) {
  return cx_sys(socket, like->domain, like->type | flags, like->protocol);
}

/* Makes closing it reset the connection, which leaves no port in TIME_WAIT. */
static void make_abrupt(long fd) {
  static const struct linger no_time = {.l_onoff = 1};
  cx_sys(setsockopt, fd, SOL_SOCKET, SO_LINGER, &no_time, sizeof no_time);
}

/* ---- Sockets that are made anew ---- */

/* Stands in for a listener that the program has closed. */
static long passing_listener(const struct cx_socket *accepted) {
  static const int on = 1;
  long fd = make_socket(accepted, 0);
  cx_sys(setsockopt, fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (cx_sys(bind, fd, &accepted->name.local, accepted->name.size) == 0 &&
      cx_sys(listen, fd, 1) == 0)
    return fd;
  cx_sys(close, fd);
  return -EADDRINUSE;
}

/* Leaves the accepted end in ends[0], unless it is to wait, and the client in ends[1]. */
static bool reconnect(const struct cx_channel *channel, int ends[2]) {
  const struct cx_socket *socket = &channel->socket;
  const struct cx_socket *client = channel->peer ? &channel->peer->socket : socket;
  const struct cx_address *target = channel->peer ? &client->peer_name : &socket->name;
  long listener = socket->listener ? socket->listener->fd : passing_listener(socket);
  if (listener < 0) return false;
  if (channel->fd >= 0) make_abrupt(channel->fd);
  if (channel->peer) make_abrupt(channel->peer->fd);
  ends[1] = (int)make_socket(client, SOCK_NONBLOCK);
  long result = cx_sys(connect, ends[1], &target->local, target->size);
  bool connected = (result == 0 || result == -EINPROGRESS) &&
                   cx_poll_one(ends[1], POLLOUT, PATIENCE_MILLIS) == POLLOUT &&
                   cx_poll_one(listener, POLLIN, PATIENCE_MILLIS) == POLLIN;
  if (connected && channel->fd >= 0) ends[0] = (int)cx_sys(accept4, listener, NULL, NULL, 0);
  if (!socket->listener) cx_sys(close, listener);
  if (!connected) cx_sys(close, ends[1]);
  return connected;
}

/* Returns the descriptor under which the end can now be used. */
static long settle(struct cx_channel *end, int made) {
  if (!end || end->fd < 0) return made;
  if (cx_channel_place(end, made)) cx_socket_options_restore(end, true);
  return end->fd;
}

/* A stream's end stops reading when its peer stops writing; a datagram socket's does not. */
static void shut_down(const struct cx_channel *end, long fd) {
  if (end->socket.is_mute) cx_sys(shutdown, fd, SHUT_WR);
  if (end->socket.type == SOCK_DGRAM && end->events & POLLRDHUP) cx_sys(shutdown, fd, SHUT_RD);
}

void cx_socket_renew(struct cx_channel *channel) {
  const struct cx_socket *socket = &channel->socket;
  if (channel->kind == CX_BLANK_SOCKET) {
    settle(channel, (int)make_socket(socket, 0));
    return;
  }
  int ends[2] = {-1, -1};
  if (channel->kind == CX_CONNECTION ? !reconnect(channel, ends)
                                     : cx_sys(socketpair, AF_UNIX, socket->type, 0, ends) < 0) {
    cx_channel_complain(channel, "could not be connected anew");
    return;
  }
  long first = settle(channel, ends[0]), second = settle(channel->peer, ends[1]);
  cx_content_refill(channel, second);
  if (!channel->peer) {
    cx_sys(close, second);
    return;
  }
  cx_content_refill(channel->peer, first);
  shut_down(channel, first);
  shut_down(channel->peer, second);
}

/* ---- Sockets that stay ---- */

/* Shutting a TCP listener down, or disconnecting a UDP socket, gives up a port that the kernel
 * chose. Binding fails harmlessly if the port was kept. */
static void bind_again(const struct cx_channel *channel) {
  cx_sys(bind, channel->fd, &channel->socket.name.local, channel->socket.name.size);
}

static bool clean_listener(const struct cx_channel *channel) {
  for (int count = 0; count < MOST_DROPPED; count++) {
    short events = cx_poll_one(channel->fd, POLLIN | POLLRDHUP, 0);
    if (!events) return true;
    if (events & POLLRDHUP) return false;
    if (events & POLLHUP) {
      bind_again(channel);
      struct cx_address name = cx_socket_address(channel->fd, false);
      return cx_same_address(&name, &channel->socket.name) &&
             cx_sys(listen, channel->fd, channel->socket.backlog) == 0;
    }
    long connection = cx_sys(accept4, channel->fd, NULL, NULL, 0);
    make_abrupt(connection);
    cx_sys(close, connection);
  }
  return false;
}

static bool restore_peer(const struct cx_channel *channel) {
  static const struct sockaddr nobody = {.sa_family = AF_UNSPEC};
  const struct cx_address *saved = &channel->socket.peer_name;
  struct cx_address now = cx_socket_address(channel->fd, true);
  if (cx_same_address(&now, saved)) return true;
  if (channel->socket.type != SOCK_DGRAM) return false;
  if (saved->size) return cx_sys(connect, channel->fd, &saved->local, saved->size) == 0;
  long result = cx_sys(connect, channel->fd, &nobody, sizeof nobody);
  bind_again(channel);
  return result == 0;
}

/* The program's socket that sent a datagram, or -1. */
static long sender_of(const struct cx_chunk *chunk) {
  CX_EACH_CHANNEL(other) {
    const struct cx_address *name = &other->socket.name;
    if (other->kind != CX_DRAINED || other->socket.type != SOCK_DGRAM ||
        name->family != chunk->sender.family)
      continue;
    if (name->family == AF_UNIX ? cx_same_address(name, &chunk->sender)
                                : name->inet.sin_port == chunk->sender.inet.sin_port)
      return other->fd;
  }
  return -1;
}

static bool resend(const struct cx_channel *channel, const struct cx_chunk *chunk) {
  const struct cx_address *name = &channel->socket.name;
  long own = sender_of(chunk), fd = own < 0 ? make_socket(&channel->socket, 0) : own;
  long sent = cx_sys(sendto, fd, chunk->bytes, chunk->size, MSG_DONTWAIT, &name->local, name->size);
  if (own < 0) cx_sys(close, fd);
  return sent == (long)chunk->size;
}

static bool clean_receiver(const struct cx_channel *channel) {
  bool is_clean = restore_peer(channel);
  cx_content_discard(channel);
  for (const struct cx_chunk *chunk = channel->content; chunk; chunk = chunk->next)
    is_clean &= resend(channel, chunk);
  short now = cx_poll_one(channel->fd, POLLRDHUP, 0);
  return is_clean && !((now ^ channel->events) & (POLLRDHUP | POLLHUP));
}

void cx_socket_clean(struct cx_channel *channel) {
  cx_socket_options_restore(channel, false);
  cx_sys(fcntl, channel->fd, F_SETFL, channel->status_flags);
  if (!(channel->kind == CX_LISTENER ? clean_listener(channel) : clean_receiver(channel)))
    cx_channel_complain(channel,
                        "was shut down or changed by a run in a way that cannot be undone");
}
