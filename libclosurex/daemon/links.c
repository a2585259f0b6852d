/* See links.h. */
#include <linux/sockios.h>
#include <netinet/tcp.h>

#include "libclosurex/daemon/links.h"

/* A client port cannot be used again at once. These lie above those that the kernel gives out. */
enum { FIRST_PORT = 61000, PORTS = 4096 };

static struct link {
  int type; /* 0 while there is no socket */
  int fd;
  bool has_ended, is_finished; /* the daemon's side; ours */
} links[CX_MOST_LINKS];

static int lasting_fd = -1; /* a datagram socket that keeps the promised address */

static const struct cx_binding *target(void) { return &cx_dialogue->target; }

bool cx_link_is_open(int index) { return links[index].type && !links[index].has_ended; }

bool cx_link_is_stream(int index) { return links[index].type != SOCK_DGRAM; }

static void switch_on(int fd, int option) {
  if (target()->transport == CX_TCP)
    cx_sys(setsockopt, fd, IPPROTO_TCP, option, &(int){1}, sizeof(int));
}

/* A reset leaves no port in TIME_WAIT. */
static void close_link(struct link *link) {
  if (link->type && target()->transport == CX_TCP)
    cx_sys(setsockopt, link->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
           sizeof(struct linger));
  if (link->type) cx_sys(close, link->fd);
  if (link->type == SOCK_DGRAM) cx_outbound_allow((int)(link - links), -1);
  *link = (struct link){0};
}

void cx_links_close(void) {
  for (int index = 0; index < CX_MOST_LINKS; index++) close_link(&links[index]);
}

/* With `from`, the socket has that address. */
static long connect_as(int index, int type, const struct cx_place *from) {
  struct link *link = &links[index];
  long result = cx_sys(socket, target()->real.family, type | SOCK_NONBLOCK, 0);
  if (result < 0) return result;
  *link = (struct link){type, (int)result, false, false};
  switch_on(link->fd, TCP_NODELAY);
  if (from) {
    cx_sys(setsockopt, link->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    cx_sys(bind, link->fd, from, from->size);
  }
  /* Without a name of its own it could get no reply. */
  if (type == SOCK_DGRAM && target()->transport == CX_UNIX)
    cx_sys(bind, link->fd, &target()->real, sizeof(sa_family_t));
  result = cx_sys(connect, link->fd, &target()->real, target()->real.size);
  if (result < 0 && result != -EINPROGRESS) close_link(link);
  if (link->type == SOCK_DGRAM) cx_outbound_allow(index, link->fd);
  return link->type ? 0 : result;
}

long cx_link_open(int index) {
  close_link(&links[index]);
  long result = connect_as(index, target()->listens ? SOCK_STREAM : SOCK_DGRAM, NULL);
  return result < 0 && target()->listens && target()->transport == CX_UNIX
             ? connect_as(index, SOCK_SEQPACKET, NULL)
             : result;
}

static void choose_next_port(void) {
  static unsigned count;
  cx_dialogue->client.four.sin_port = __builtin_bswap16(FIRST_PORT + count++ % PORTS);
}

void cx_links_promise_address(void) {
  if (!target()->listens && connect_as(0, SOCK_DGRAM, NULL) == 0) {
    lasting_fd = links[0].fd;
    links[0] = (struct link){0};
    cx_dialogue->client = cx_own_place(lasting_fd);
  } else if (target()->listens) {
    cx_dialogue->client =
        target()->transport == CX_TCP ? target()->real : cx_private_place(AF_UNIX);
    if (target()->transport == CX_TCP) choose_next_port();
  }
}

static long open_as_promised(in_port_t port) {
  struct cx_place from = cx_dialogue->client;
  if (lasting_fd >= 0) {
    while (cx_sys(recvfrom, lasting_fd, NULL, 0, 0) != -EAGAIN) continue;
    links[0] = (struct link){SOCK_DGRAM, (int)cx_sys(dup, lasting_fd), false, false};
    cx_sys(connect, lasting_fd, &target()->real, target()->real.size);
    cx_outbound_allow(0, links[0].fd);
    return CX_MIN(links[0].fd, 0);
  }
  if (!port) return cx_link_open(0);
  from.four.sin_port = port;
  choose_next_port();
  return connect_as(0, SOCK_STREAM, &from) == 0 ? 0 : cx_link_open(0);
}

long cx_link_take_over(const struct cx_progress *progress) {
  long result = progress->is_closed ? 0 : open_as_promised(progress->port);
  if (result < 0 || progress->is_closed) return result;
  bool is_due = progress->unread;
  for (size_t sent = 0; is_due; is_due = sent < progress->unread_size)
    sent += cx_link_send(0, progress->unread + sent, progress->unread_size - sent);
  if (progress->is_finished) cx_link_finish(0);
  return 0;
}

size_t cx_link_send(int index, const uint8_t *data, size_t size) {
  long sent = cx_sys(sendto, links[index].fd, data, size, MSG_NOSIGNAL);
  return sent >= 0 ? (size_t)sent : sent == -EAGAIN ? 0 : size;
}

bool cx_link_finish(int index) {
  struct link *link = &links[index];
  if (!link->type || !cx_link_is_stream(index) || link->is_finished) return false;
  link->is_finished = true;
  return cx_sys(shutdown, link->fd, SHUT_WR) == 0;
}

bool cx_links_answer_hang_ups(void) {
  for (int index = 0; index < CX_MOST_LINKS; index++)
    if (links[index].has_ended && cx_link_finish(index)) return true;
  return false;
}

size_t cx_links_to_poll(struct pollfd *waits) {
  size_t count = 0;
  for (int index = 0; index < CX_MOST_LINKS; index++)
    if (cx_link_is_open(index)) waits[count++] = (struct pollfd){links[index].fd, POLLIN, 0};
  return count;
}

void cx_links_show_replies(void) {
  for (int index = 0; index < CX_MOST_LINKS; index++)
    if (links[index].type || !index) cx_dialogue_show_reply(index);
}

/* Acknowledging at once frees what Nagle's algorithm holds back in the daemon. */
static bool take_reply(int index) {
  struct link *link = &links[index];
  struct cx_reply *reply = &cx_dialogue->replies[index];
  bool is_packet = link->type != SOCK_STREAM;
  long size = cx_sys(recvfrom, link->fd, reply->bytes + reply->size,
                     CX_LONGEST_REPLY - (is_packet ? 0 : reply->size), 0);
  if (size == -EAGAIN) return false;
  link->has_ended = size < 0 || (size == 0 && link->type != SOCK_DGRAM);
  if (link->has_ended) return true;
  cx_dialogue_add_reply(index, size, is_packet);
  switch_on(link->fd, TCP_QUICKACK);
  return true;
}

bool cx_links_drain(void) {
  bool has_any = false;
  for (int index = 0; index < CX_MOST_LINKS; index++)
    has_any |= cx_link_is_open(index) && take_reply(index);
  return has_any;
}

bool cx_links_are_sending(void) {
  for (int index = 0; index < CX_MOST_LINKS && target()->transport == CX_TCP; index++) {
    int unsent = 0;
    if (cx_link_is_open(index) && cx_sys(ioctl, links[index].fd, SIOCOUTQNSD, &unsent) == 0 &&
        unsent)
      return true;
  }
  return false;
}
