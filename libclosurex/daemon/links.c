/* See links.h. */
#include <linux/sockios.h>
#include <netinet/tcp.h>

#include "libclosurex/daemon/links.h"

enum { LONGEST_REPLY = 1 << 16 };

static const struct cx_binding *target;
static struct link {
  int type; /* 0 while there is no socket */
  int fd;
  bool has_ended, is_finished; /* the daemon's side; ours */
} links[CX_MOST_LINKS];

/* A stream's are collected, so that what is shown does not depend on when we looked. */
static struct reply {
  size_t size;
  uint8_t bytes[LONGEST_REPLY];
} * replies;

bool cx_links_begin(void) {
  long memory =
      cx_sys(mmap, NULL, CX_MOST_LINKS * sizeof *replies, CX_READ_WRITE, CX_ANONYMOUS, -1, 0);
  replies = (struct reply *)memory;
  return !cx_failed(memory);
}

void cx_links_aim(const struct cx_binding *binding) { target = binding; }

bool cx_link_is_open(int index) { return links[index].type && !links[index].has_ended; }

bool cx_link_is_stream(int index) { return links[index].type != SOCK_DGRAM; }

static void switch_on(int fd, int option) {
  if (target->transport == CX_TCP)
    cx_sys(setsockopt, fd, IPPROTO_TCP, option, &(int){1}, sizeof(int));
}

/* A reset leaves no port in TIME_WAIT. */
static void close_link(struct link *link) {
  if (link->type && target->transport == CX_TCP)
    cx_sys(setsockopt, link->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
           sizeof(struct linger));
  if (link->type) cx_sys(close, link->fd);
  *link = (struct link){0};
}

void cx_links_close(void) {
  for (int index = 0; index < CX_MOST_LINKS; index++) close_link(&links[index]);
}

static long connect_as(int index, int type) {
  struct link *link = &links[index];
  long result = cx_sys(socket, target->real.family, type | SOCK_NONBLOCK, 0);
  if (result < 0) return result;
  *link = (struct link){type, (int)result, false, false};
  switch_on(link->fd, TCP_NODELAY);
  /* Without a name of its own it could get no reply. */
  if (type == SOCK_DGRAM && target->transport == CX_UNIX)
    cx_sys(bind, link->fd, &target->real, sizeof(sa_family_t));
  result = cx_sys(connect, link->fd, &target->real, target->real.size);
  if (result < 0 && result != -EINPROGRESS) close_link(link);
  if (link->type == SOCK_DGRAM) cx_outbound_allow(index, cx_own_place(link->fd));
  return link->type ? 0 : result;
}

long cx_link_open(int index) {
  close_link(&links[index]);
  long result = connect_as(index, target->listens ? SOCK_STREAM : SOCK_DGRAM);
  return result < 0 && target->listens && target->transport == CX_UNIX
             ? connect_as(index, SOCK_SEQPACKET)
             : result;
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

static void show_reply(int index) {
  cx_daemon->show(index, false, replies[index].bytes, replies[index].size);
  replies[index].size = 0;
}

void cx_links_show_replies(void) {
  for (int index = 0; index < CX_MOST_LINKS; index++)
    if (links[index].type && replies[index].size) show_reply(index);
}

/* Acknowledging at once frees what Nagle's algorithm holds back in the daemon. */
static bool take_reply(int index) {
  struct link *link = &links[index];
  struct reply *reply = &replies[index];
  long size =
      cx_sys(recvfrom, link->fd, reply->bytes + reply->size, LONGEST_REPLY - reply->size, 0);
  if (size == -EAGAIN) return false;
  link->has_ended = size < 0 || (size == 0 && link->type != SOCK_DGRAM);
  if (link->has_ended) return true;
  reply->size += size;
  if (link->type != SOCK_STREAM || reply->size == LONGEST_REPLY) show_reply(index);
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
  for (int index = 0; index < CX_MOST_LINKS && target->transport == CX_TCP; index++) {
    int unsent = 0;
    if (cx_link_is_open(index) && cx_sys(ioctl, links[index].fd, SIOCOUTQNSD, &unsent) == 0 &&
        unsent)
      return true;
  }
  return false;
}
