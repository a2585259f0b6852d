/* Finds the named socket among the daemon's descriptors, and learns from one real exchange what the
 * kernel says of its clients. */
#include <netinet/tcp.h>
#include <poll.h>

#include "libclosurex/daemon/emulated/connection.h"

enum { AMPLE_BUFFER = 65536, FIRST_SEND_BUFFER = 16384, PATIENCE_MICROS = 50000 };

const struct cx_kept_option cx_kept_options[] = {{SOL_SOCKET, SO_KEEPALIVE, 1},
                                                 {IPPROTO_TCP, TCP_NODELAY, 1},
                                                 {IPPROTO_TCP, TCP_CORK, 1},
                                                 {IPPROTO_TCP, TCP_KEEPIDLE, INT16_MAX},
                                                 {IPPROTO_TCP, TCP_KEEPINTVL, INT16_MAX},
                                                 {IPPROTO_TCP, TCP_KEEPCNT, INT8_MAX}};

static int option(long fd, int level, int name) {
  int value = CX_NO_OPTION;
  cx_sys(getsockopt, fd, level, name, &value, &(socklen_t){sizeof value});
  return value;
}

static bool gets_input(long fd, int micros) {
  return cx_poll_one(fd, POLLIN | POLLPRI | POLLRDHUP, micros / 1000);
}

static bool has_input(long fd) { return gets_input(fd, 0); }

static bool is_epoll_set(int fd) {
  char link[40];
  cx_read_fd_link(fd, link, sizeof link);
  return cx_equal(link, "anon_inode:[eventpoll]");
}

static uint64_t field(const char *line, const char *name, unsigned base) {
  const char *text = cx_find(line, name);
  if (text) text += cx_length(name);
  return text ? cx_parse(&text, base) : 0;
}

static void read_entry(const char *line, void *context) {
  struct cx_connection *self = context;
  struct cx_entry *entry = &self->now.listener_entry;
  if (!cx_after(line, "tfd:")) return;
  uint64_t fd = field(line, "tfd:", 10), events = field(line, "events:", 16);
  if (cx_is_among(self->silent, fd)) return;
  if (!cx_is_among(self->listeners, fd) || entry->exists ||
      events & (EPOLLONESHOT | EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND))
    self->epoll_set = -1;
  *entry = (struct cx_entry){true, self->is_stream, {events, {.u64 = field(line, "data:", 16)}}};
}

/* One epoll set may hold another, so only a single one is served. */
static void sort_descriptors(struct cx_connection *self) {
  unsigned sets = 0;
  CX_EACH_FD(fd) {
    uint64_t bit = fd->number < CX_LOW_FDS ? 1UL << fd->number : 0;
    if (fd->type == S_IFSOCK && fd->inode == cx_dialogue->target.inode) {
      self->listeners |= bit;
      self->listener = fd->number;
    } else if (is_epoll_set(fd->number)) {
      self->epoll_set = !sets++ && !has_input(fd->number) ? fd->number : -1;
    } else if (fd->age != CX_GIVEN && !has_input(fd->number)) {
      self->silent |= bit;
    }
  }
  char path[40];
  cx_format(path, "/proc/self/fdinfo/%d", self->epoll_set);
  if (self->epoll_set >= 0 && cx_each_line(path, read_entry, self) < 0) self->epoll_set = -1;
}

static bool is_plain(const struct cx_connection *self) {
  int fd = self->listener;
  return cx_is_among(self->listeners, fd) && !has_input(fd) &&
         !(cx_sys(fcntl, fd, F_GETFL) & O_ASYNC) &&
         option(fd, SOL_SOCKET, SO_TYPE) == (self->is_stream ? SOCK_STREAM : SOCK_DGRAM) &&
         option(fd, SOL_SOCKET, SO_RCVLOWAT) == 1 &&
         option(fd, SOL_SOCKET, SO_RCVBUF) >= AMPLE_BUFFER &&
         option(fd, SOL_SOCKET, SO_SNDBUF) >= (self->is_tcp ? FIRST_SEND_BUFFER : AMPLE_BUFFER) &&
         !(self->is_tcp && option(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT));
}

/* Times and credentials are not. */
static bool is_alike_for_all(const struct cmsghdr *part) {
  int type = part->cmsg_type;
  return part->cmsg_level == IPPROTO_IP
             ? type == IP_PKTINFO || type == IP_TTL || type == IP_TOS
             : part->cmsg_level == IPPROTO_IPV6 &&
                   (type == IPV6_PKTINFO || type == IPV6_HOPLIMIT || type == IPV6_TCLASS);
}

static bool learn_from_byte(struct cx_connection *self, long fd) {
  struct cx_likeness *like = &self->like;
  char byte = 0;
  struct msghdr header = {.msg_iov = &(struct iovec){&byte, 1},
                          .msg_iovlen = 1,
                          .msg_control = like->control,
                          .msg_controllen = sizeof like->control};
  if (cx_sys(recvmsg, fd, &header, MSG_DONTWAIT) != 1 || header.msg_flags) return false;
  like->control_size = header.msg_controllen;
  for (size_t at = 0; at < like->control_size;) {
    const struct cmsghdr *part = (const void *)(like->control + at);
    if (self->is_stream || !is_alike_for_all(part)) return false;
    at += CMSG_ALIGN(part->cmsg_len);
  }
  for (size_t i = 0; i < CX_KEPT_OPTIONS; i++)
    self->now.options[i] = like->options[i] =
        option(fd, cx_kept_options[i].level, cx_kept_options[i].name);
  like->name = cx_own_place(fd);
  like->tcp_info_size = sizeof like->tcp_info;
  if (self->is_tcp)
    cx_sys(getsockopt, fd, IPPROTO_TCP, TCP_INFO, like->tcp_info, &like->tcp_info_size);
  return cx_sys(fstat, fd, &like->file) == 0;
}

static bool probe(struct cx_connection *self) {
  const struct cx_place *place = &cx_dialogue->target.real;
  long client = cx_sys(socket, place->family, self->is_stream ? SOCK_STREAM : SOCK_DGRAM, 0);
  struct timeval limit = {0, PATIENCE_MICROS};
  cx_sys(setsockopt, client, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  cx_sys(connect, client, place, place->size);
  bool has_come = cx_sys(sendto, client, "", 1, MSG_NOSIGNAL) == 1 &&
                  gets_input(self->listener, PATIENCE_MICROS);
  long accepted = has_come && self->is_stream ? cx_sys(accept4, self->listener, NULL, NULL, 0) : -1;
  long fd = self->is_stream ? accepted : self->listener;
  bool has_learnt = has_come && gets_input(fd, PATIENCE_MICROS) && learn_from_byte(self, fd);
  cx_sys(setsockopt, client, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
         sizeof(struct linger));
  cx_sys(close, client);
  cx_sys(close, accepted);
  return has_learnt;
}

bool cx_connection_survey(struct cx_connection *self) {
  self->is_stream = cx_dialogue->target.listens;
  self->is_tcp = cx_dialogue->target.transport == CX_TCP;
  self->listener = self->epoll_set = -1;
  if (!cx_dialogue->client.size || cx_fds_survey(CX_YOUNG).action) return false;
  sort_descriptors(self);
  self->listener_blocks = !(cx_sys(fcntl, self->listener, F_GETFL) & O_NONBLOCK);
  return is_plain(self) && probe(self);
}
