/* Sorts the program's sockets into listeners, connections within the program, and the rest. */
#include <netinet/tcp.h>

#include "libclosurex/descriptors/channels/channel.h"

enum { MOST_WAITING = 4096 };

struct cx_address cx_socket_address(long fd, bool of_peer) {
  struct cx_address address = {.size = sizeof address.local};
  long number = of_peer ? SYS_getpeername : SYS_getsockname;
  if (cx_syscall(number, fd, (long)&address.local, (long)&address.size, 0, 0, 0) < 0)
    address.size = 0;
  address.size = CX_MIN(address.size, sizeof address.local);
  return address;
}

bool cx_same_address(const struct cx_address *left, const struct cx_address *right) {
  return left->size == right->size &&
         cx_common(&left->local, &right->local, left->size) == left->size;
}

static int option(const struct cx_channel *channel, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  cx_sys(getsockopt, channel->fd, SOL_SOCKET, name, &value, &size);
  return value;
}

static bool is_internet(const struct cx_socket *socket) {
  return socket->domain == AF_INET || socket->domain == AF_INET6;
}

static bool is_bound(const struct cx_socket *socket) {
  return is_internet(socket) ? socket->name.inet.sin_port : socket->name.size > sizeof(sa_family_t);
}

/* For a listener, TCP_INFO gives the backlog in this field. */
static int backlog_of(const struct cx_channel *channel) {
  struct tcp_info info = {.tcpi_sacked = SOMAXCONN};
  socklen_t size = sizeof info;
  cx_sys(getsockopt, channel->fd, IPPROTO_TCP, TCP_INFO, &info, &size);
  return (int)info.tcpi_sacked;
}

static void look_for_descriptors(const char *line, void *channel) {
  const char *count = cx_after(line, "scm_fds:");
  if (count && cx_parse(&count, 10)) cx_channel_complain(channel, "has descriptors in transit");
}

void cx_socket_describe(struct cx_channel *channel) {
  struct cx_socket *socket = &channel->socket;
  socket->domain = option(channel, SO_DOMAIN);
  socket->type = option(channel, SO_TYPE);
  socket->protocol = option(channel, SO_PROTOCOL);
  socket->name = cx_socket_address(channel->fd, false);
  socket->peer_name = cx_socket_address(channel->fd, true);
  cx_socket_options_save(channel);
  if (option(channel, SO_ACCEPTCONN)) {
    channel->kind = CX_LISTENER;
    socket->backlog = backlog_of(channel);
  }
  if (channel->events & POLLERR) cx_channel_complain(channel, "has an error pending");
  if (socket->domain == AF_UNIX) cx_channel_info(channel, look_for_descriptors);
}

/* A name of the kernel's choosing shows, at the other end, which two belong together. */
static void name_if_nameless(const struct cx_channel *channel) {
  const struct cx_socket *socket = &channel->socket;
  if (socket->domain == AF_UNIX && socket->peer_name.size && !is_bound(socket))
    cx_sys(bind, channel->fd, &socket->name.local, sizeof(sa_family_t));
}

/* Each becomes a channel at the list's end, with a descriptor for as long as saving takes. */
static void accept_waiting(struct cx_channel *listener) {
  for (int count = 0; count < MOST_WAITING && cx_poll_one(listener->fd, POLLIN, 0) & POLLIN;
       count++) {
    long fd = cx_sys(accept4, listener->fd, NULL, NULL, 0);
    struct cx_channel *waiting = fd < 0 ? NULL : cx_channel_add((int)fd, CX_UNSORTED_SOCKET);
    if (!waiting) return;
    waiting->socket.listener = listener;
    cx_socket_describe(waiting);
  }
}

static bool are_connected(const struct cx_channel *left, const struct cx_channel *right) {
  if (left->socket.type != right->socket.type) return false;
  for (int side = 0; side < 2; side++) {
    struct cx_address name = cx_socket_address((side ? left : right)->fd, false);
    struct cx_address peer_name = cx_socket_address((side ? right : left)->fd, true);
    if (!cx_same_address(&name, &peer_name)) return false;
  }
  return true;
}

static struct cx_channel *find_peer(const struct cx_channel *channel) {
  CX_EACH_CHANNEL(other) {
    if (other != channel && other->kind == CX_UNSORTED_SOCKET && are_connected(channel, other))
      return other;
  }
  return NULL;
}

static struct cx_channel *find_tcp_listener(const struct cx_channel *channel) {
  struct cx_channel *found = NULL;
  CX_EACH_CHANNEL(other) {
    if (other->kind != CX_LISTENER || !is_internet(&other->socket) ||
        other->socket.name.inet.sin_port != channel->socket.name.inet.sin_port)
      continue;
    if (!found || other->socket.domain == channel->socket.domain) found = other;
    if (cx_same_address(&other->socket.name, &channel->socket.name)) break;
  }
  return found;
}

/* Only sending tells, so this comes after both ends' content has been saved. */
static void note_if_mute(struct cx_channel *end) {
  end->socket.is_mute = end->socket.type == SOCK_DGRAM
                            ? cx_sys(sendto, end->fd, "", 0, MSG_DONTWAIT | MSG_NOSIGNAL) == -EPIPE
                            : end->peer && end->peer->events & POLLRDHUP;
}

/* `first` is the end that is accepted, if either is. */
static void join(struct cx_channel *first, struct cx_channel *second) {
  static const int on = 1;
  bool is_tcp = is_internet(&first->socket);
  first->kind = is_tcp || first->socket.listener ? CX_CONNECTION : CX_SOCKET_PAIR;
  first->peer = second;
  /* A passing listener will have to share the port with this end, and with each run's. */
  if (is_tcp && !find_tcp_listener(first)) {
    cx_sys(setsockopt, first->fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    cx_socket_options_save(first);
  }
  if (second) {
    second->kind = CX_SECOND_END;
    second->peer = first;
    /* These two send on what Nagle's algorithm holds back. */
    cx_sys(setsockopt, first->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    cx_sys(setsockopt, second->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  cx_content_save(first);
  if (second) cx_content_save(second);
  note_if_mute(first);
  if (second) note_if_mute(second);
}

static bool is_accepted(const struct cx_channel *channel) {
  return channel->socket.listener || (is_internet(&channel->socket) && find_tcp_listener(channel));
}

static void sort_stream(struct cx_channel *channel) {
  struct cx_channel *peer = find_peer(channel);
  if (peer && is_accepted(peer)) {
    join(peer, channel);
  } else if (peer || channel->events & POLLRDHUP) {
    join(channel, peer);
  } else if (channel->socket.listener) {
    cx_channel_leave_alone(channel, "had a connection from another process waiting, which is lost");
  } else {
    channel->kind = channel->events & POLLIN ? CX_LEFT_ALONE : CX_DRAINED;
    cx_channel_complain(channel, "is connected to another process");
  }
}

static void sort_datagrams(struct cx_channel *channel) {
  bool is_nameless = channel->socket.domain == AF_UNIX && !is_bound(&channel->socket);
  struct cx_channel *peer = is_nameless ? find_peer(channel) : NULL;
  if (peer && !is_bound(&peer->socket)) {
    join(channel, peer);
  } else {
    channel->kind = CX_DRAINED;
    channel->socket.name = cx_socket_address(channel->fd, false);
    channel->socket.peer_name = cx_socket_address(channel->fd, true);
    cx_content_save(channel);
  }
}

static void sort(struct cx_channel *channel) {
  const struct cx_socket *socket = &channel->socket;
  /* A daemon's is taken as it waits, with every answer read. */
  if (socket->domain == AF_NETLINK && cx_has_daemon() && !(channel->events & POLLIN))
    channel->kind = CX_DRAINED;
  else if (socket->domain != AF_UNIX && !is_internet(socket))
    cx_channel_leave_alone(channel, "is a socket of a family that cannot be put back");
  else if (!is_bound(socket) && !socket->peer_name.size)
    channel->kind = CX_BLANK_SOCKET;
  else if (socket->type == SOCK_DGRAM)
    sort_datagrams(channel);
  else if (socket->peer_name.size)
    sort_stream(channel);
  else
    cx_channel_leave_alone(channel, "is bound, but neither listening nor connected");
}

void cx_sockets_leave_bound_ones(void) {
  CX_EACH_CHANNEL(channel) {
    bool is_socket = channel->kind == CX_LISTENER || channel->kind == CX_UNSORTED_SOCKET;
    if (is_socket && is_bound(&channel->socket))
      cx_channel_leave_alone(channel, "may be sent its input by the custom mutator");
  }
}

void cx_sockets_save(void) {
  struct cx_channel **waiting = cx_state()->channels->end;
  CX_EACH_CHANNEL(channel) {
    if (channel->kind == CX_UNSORTED_SOCKET) name_if_nameless(channel);
    if (channel->kind == CX_LISTENER) accept_waiting(channel);
  }
  CX_EACH_CHANNEL(channel) if (channel->kind == CX_UNSORTED_SOCKET) sort(channel);
  for (struct cx_channel *channel = *waiting; channel; channel = channel->next) {
    cx_sys(close, channel->fd);
    channel->fd = -1;
  }
  CX_EACH_CHANNEL(channel) {
    if (channel->kind == CX_CONNECTION && !channel->socket.listener)
      channel->socket.listener = find_tcp_listener(channel);
  }
}
