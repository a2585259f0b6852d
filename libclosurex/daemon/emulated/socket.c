/* The calls on the named socket, and on the one that it has accepted. */
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libclosurex/daemon/emulated/connection.h"

static struct cx_verdict refuse(struct cx_fd *fd, const struct cx_call *call) {
  (void)fd;
  (void)call;
  return CX_REFUSED;
}

/* These only keep its number from others. */
const struct cx_file_ops cx_accepted_ops = {.on_call = refuse};

/* False if the call is to be refused. Otherwise *error is 0 or -EAGAIN. */
static bool await_input(int fd, bool may_block, long *error) {
  const struct cx_connection *self = cx_connection();
  bool blocks = may_block && (cx_is_accepted(fd) ? !(self->now.status_flags & O_NONBLOCK)
                                                 : self->listener_blocks);
  *error = 0;
  while (!(cx_session_events(fd) & EPOLLIN) && !*error) {
    if (blocks && !cx_session_advance()) return false;
    if (!blocks) *error = -EAGAIN;
  }
  return true;
}

/* ---- Names ---- */

static struct cx_place client_place(void) {
  struct cx_place place = cx_dialogue->client;
  in_port_t port = cx_connection()->now.progress.port;
  if (port) place.four.sin_port = port;
  return place;
}

static bool tell(void *to, socklen_t *room, const void *value, socklen_t size) {
  if ((int)*room < 0) return false;
  cx_copy(to, value, CX_MIN(*room, size));
  *room = size;
  return true;
}

static struct cx_verdict tell_name(const unsigned long *arg, struct cx_place place) {
  return cx_answer_if(tell((void *)arg[1], (socklen_t *)arg[2], &place, place.size), 0);
}

/* A traced start-up leaves numbers to the kernel, so there a copy of the listener holds its place.
 */
static int take_number(const struct cx_connection *self) {
  if (!cx_state()->run.is_sealed) return (int)cx_sys(dup, self->listener);
  return cx_next_number() < 0 ? -1 : (int)cx_open_in_memory(&cx_accepted_ops, O_RDWR).result;
}

static struct cx_verdict on_accept(struct cx_connection *self, const unsigned long *arg,
                                   int flags) {
  struct cx_session *session = &self->now;
  long error = 0;
  if (flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK) || !await_input((int)arg[0], true, &error))
    return CX_REFUSED;
  if (error) return cx_answer(error);
  if (arg[1] && tell_name(arg, client_place()).action == CX_REFUSE) return CX_REFUSED;
  session->number = take_number(self);
  if (session->number < 0) return CX_REFUSED;
  session->progress.is_accepted = true;
  session->progress.port = self->is_tcp ? cx_dialogue->client.four.sin_port : 0;
  session->status_flags = O_RDWR | (flags & SOCK_NONBLOCK);
  session->fd_flags = flags & SOCK_CLOEXEC ? FD_CLOEXEC : 0;
  return cx_answer(session->number);
}

/* ---- Receiving ---- */

/* Every spelling of a transfer, as recvmsg and sendmsg have it. */
struct transfer {
  struct msghdr header;
  struct iovec whole;
  int flags;
  size_t size;
};

static bool read_transfer(const struct cx_call *call, struct transfer *transfer) {
  const unsigned long *arg = call->arg;
  struct msghdr *header = &transfer->header;
  *transfer = (struct transfer){{.msg_iov = &transfer->whole, .msg_iovlen = 1},
                                .whole = {(void *)arg[1], arg[2]}};
  if (call->number == SYS_readv || call->number == SYS_writev) {
    *header = (struct msghdr){.msg_iov = (struct iovec *)arg[1], .msg_iovlen = arg[2]};
  } else if (call->number == SYS_recvmsg || call->number == SYS_sendmsg) {
    *header = *(const struct msghdr *)arg[1];
    transfer->flags = (int)arg[2];
  } else if (call->number == SYS_recvfrom || call->number == SYS_sendto) {
    transfer->flags = (int)arg[3];
    header->msg_name = (void *)arg[4];
    if (arg[4]) header->msg_namelen = call->number == SYS_sendto ? arg[5] : *(socklen_t *)arg[5];
  }
  if (header->msg_iovlen > UIO_MAXIOV || (int)header->msg_namelen < 0) return false;
  for (size_t i = 0; i < header->msg_iovlen; i++)
    transfer->size += CX_MIN(header->msg_iov[i].iov_len, CX_GIB);
  return transfer->size && transfer->size < CX_GIB;
}

static struct cx_verdict on_receive(struct cx_connection *self, const struct cx_call *call) {
  const struct cx_likeness *like = &self->like;
  struct cx_progress *at = &self->now.progress;
  struct transfer transfer;
  struct msghdr *header = &transfer.header;
  bool has_header = call->number == SYS_recvmsg;
  long error = 0;
  if (!read_transfer(call, &transfer) ||
      transfer.flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL | MSG_PEEK | MSG_WAITALL |
                         (self->is_tcp ? MSG_TRUNC : 0)) ||
      (has_header && like->control_size &&
       (!header->msg_control || header->msg_controllen < like->control_size)) ||
      !await_input((int)call->arg[0], !(transfer.flags & MSG_DONTWAIT), &error))
    return CX_REFUSED;
  if (error) return cx_answer(error);
  if (transfer.flags & MSG_WAITALL && self->is_stream && at->unread &&
      at->unread_size < transfer.size)
    return CX_REFUSED;
  size_t size = 0;
  for (size_t i = 0; i < header->msg_iovlen && size < at->unread_size; i++) {
    size_t part = CX_MIN(header->msg_iov[i].iov_len, at->unread_size - size);
    if (!(transfer.flags & MSG_TRUNC))
      cx_copy(header->msg_iov[i].iov_base, at->unread + size, part);
    size += part;
  }
  struct msghdr *given = (struct msghdr *)call->arg[1];
  if (header->msg_name)
    tell(header->msg_name, has_header ? &given->msg_namelen : (socklen_t *)call->arg[5],
         &cx_dialogue->client, self->is_stream ? 0 : cx_dialogue->client.size);
  if (has_header) {
    cx_copy(header->msg_control, like->control, like->control_size);
    given->msg_controllen = like->control_size;
    given->msg_flags = !self->is_stream && size < at->unread_size ? MSG_TRUNC : 0;
  }
  if (transfer.flags & MSG_PEEK) return cx_answer((long)size);
  at->unread_size = self->is_stream ? at->unread_size - size : 0;
  at->unread = at->unread_size ? at->unread + size : NULL;
  return cx_answer((long)size);
}

/* ---- Sending ---- */

/* A daemon on the wildcard address says from which one it answers. */
static bool names_only_its_source(const struct msghdr *header) {
  const struct cmsghdr *part = header->msg_control;
  const struct cx_place *real = &cx_dialogue->target.real;
  if (!header->msg_controllen) return true;
  if (header->msg_controllen < sizeof *part || header->msg_controllen < part->cmsg_len ||
      header->msg_controllen > CMSG_ALIGN(part->cmsg_len))
    return false;
  const struct in_pktinfo *four = (const void *)CMSG_DATA(part);
  const struct in6_pktinfo *six = (const void *)CMSG_DATA(part);
  if (real->family == AF_INET)
    return part->cmsg_level == IPPROTO_IP && part->cmsg_type == IP_PKTINFO &&
           part->cmsg_len == CMSG_LEN(sizeof *four) && (unsigned)four->ipi_ifindex <= 1 &&
           four->ipi_spec_dst.s_addr == real->four.sin_addr.s_addr;
  return real->family == AF_INET6 && part->cmsg_level == IPPROTO_IPV6 &&
         part->cmsg_type == IPV6_PKTINFO && part->cmsg_len == CMSG_LEN(sizeof *six) &&
         six->ipi6_ifindex <= 1 && IN6_ARE_ADDR_EQUAL(&six->ipi6_addr, &real->six.sin6_addr);
}

static bool goes_to_client(const struct cx_connection *self, const struct transfer *transfer) {
  const struct msghdr *header = &transfer->header;
  const struct cx_place *client = &cx_dialogue->client;
  struct cx_place place = {.size = header->msg_name ? header->msg_namelen : 0};
  if (self->is_stream)
    return !place.size && !header->msg_controllen && !self->now.progress.has_hung_up;
  if (place.size < client->size || place.size > sizeof place.any) return false;
  cx_copy(&place, header->msg_name, place.size);
  return place.family == client->family && cx_same_place(&place, client) &&
         transfer->size <= CX_LONGEST_MESSAGE && names_only_its_source(header);
}

static struct cx_verdict on_send(struct cx_connection *self, const struct cx_call *call) {
  struct cx_reply *reply = &cx_dialogue->replies[0];
  struct transfer transfer;
  if (!read_transfer(call, &transfer) ||
      transfer.flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL | (self->is_stream ? MSG_MORE : 0)) ||
      !goes_to_client(self, &transfer) || self->now.writes == CX_MOST_WRITES ||
      transfer.size >= CX_LONGEST_REPLY - reply->size)
    return CX_REFUSED;
  uint8_t *end = reply->bytes + reply->size;
  for (const struct iovec *piece = transfer.header.msg_iov; transfer.header.msg_iovlen--; piece++) {
    cx_copy(end, piece->iov_base, piece->iov_len);
    end += piece->iov_len;
  }
  cx_dialogue_add_reply(0, transfer.size, !self->is_stream);
  self->now.writes++;
  return cx_answer((long)transfer.size);
}

/* ---- The accepted socket ---- */

static int find_option(const struct cx_session *session, const unsigned long *arg) {
  for (int i = 0; i < CX_KEPT_OPTIONS; i++)
    if (cx_kept_options[i].level == (int)arg[1] && cx_kept_options[i].name == (int)arg[2] &&
        session->options[i] != CX_NO_OPTION)
      return i;
  return CX_NO_OPTION;
}

static struct cx_verdict set_option(struct cx_session *session, const unsigned long *arg) {
  int index = find_option(session, arg);
  if (index == CX_NO_OPTION || (socklen_t)arg[4] != sizeof(int)) return CX_REFUSED;
  int value = *(const int *)arg[3], most = cx_kept_options[index].most;
  if (most > 1 && (value < 1 || value > most)) return CX_REFUSED;
  session->options[index] = most > 1 ? value : value != 0;
  return cx_answer(0);
}

/* Of TCP_INFO only the state is kept up to date; the rest is a young connection's. */
static struct cx_verdict get_option(const struct cx_connection *self, const unsigned long *arg) {
  const struct cx_progress *at = &self->now.progress;
  socklen_t *room = (socklen_t *)arg[4];
  int level = (int)arg[1], name = (int)arg[2], index = find_option(&self->now, arg);
  int value = index != CX_NO_OPTION ? self->now.options[index] : name == SO_TYPE ? SOCK_STREAM : 0;
  if ((index != CX_NO_OPTION || (level == SOL_SOCKET && (name == SO_ERROR || name == SO_TYPE))) &&
      *room == sizeof value)
    return cx_answer_if(tell((void *)arg[3], room, &value, sizeof value), 0);
  if (level != IPPROTO_TCP || name != TCP_INFO || !self->is_tcp || at->has_hung_up || !*room ||
      !tell((void *)arg[3], room, self->like.tcp_info, CX_MIN(*room, self->like.tcp_info_size)))
    return CX_REFUSED;
  ((struct tcp_info *)arg[3])->tcpi_state = at->is_finished ? TCP_CLOSE_WAIT : TCP_ESTABLISHED;
  return cx_answer(0);
}

static struct cx_verdict set_blocking(struct cx_session *session, bool blocks) {
  session->status_flags = O_RDWR | (blocks ? 0 : O_NONBLOCK);
  return cx_answer(0);
}

static struct cx_verdict on_fcntl(struct cx_session *session, int command, int flags) {
  switch (command) {
  case F_GETFD: return cx_answer(session->fd_flags);
  case F_GETFL: return cx_answer(session->status_flags);
  case F_SETFD: session->fd_flags = flags & FD_CLOEXEC; return cx_answer(0);
  case F_SETFL:
    return flags & ~(O_ACCMODE | O_NONBLOCK) ? CX_REFUSED
                                             : set_blocking(session, !(flags & O_NONBLOCK));
  default: return CX_REFUSED;
  }
}

static struct cx_verdict on_ioctl(struct cx_session *session, unsigned request, int *value) {
  if (request == FIONBIO) return set_blocking(session, !*value);
  if (request == FIONREAD) *value = (int)session->progress.unread_size;
  return cx_answer_if(request == FIONREAD, 0);
}

/* TCP then changes state more than once, and each time is an edge. */
static struct cx_verdict on_shutdown(struct cx_session *session, int how) {
  if ((how != SHUT_WR && how != SHUT_RDWR) || session->progress.has_hung_up ||
      (how == SHUT_RDWR && session->progress.unread) ||
      (session->entry.exists && session->entry.event.events & EPOLLET))
    return CX_REFUSED;
  session->progress.has_hung_up = true;
  session->is_deaf = how == SHUT_RDWR;
  return cx_answer(0);
}

static struct cx_verdict on_close(struct cx_session *session) {
  if (cx_state()->run.is_sealed)
    cx_fd_place(session->number)->now.ops = NULL;
  else
    cx_sys(close, session->number);
  session->number = -1;
  session->entry.exists = false;
  session->progress.is_closed = true;
  session->progress.unread = NULL;
  session->progress.unread_size = 0;
  return cx_answer(0);
}

static struct cx_verdict on_accepted(struct cx_connection *self, const struct cx_call *call) {
  struct cx_session *session = &self->now;
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_close: return on_close(session);
  case SYS_shutdown: return on_shutdown(session, (int)arg[1]);
  case SYS_fcntl: return on_fcntl(session, (int)arg[1], (int)arg[2]);
  case SYS_ioctl: return on_ioctl(session, arg[1], (int *)arg[2]);
  case SYS_setsockopt: return set_option(session, arg);
  case SYS_getsockopt: return get_option(self, arg);
  case SYS_getpeername:
    return session->progress.has_hung_up ? CX_REFUSED : tell_name(arg, client_place());
  case SYS_lseek: return cx_answer_if((unsigned)arg[2] <= SEEK_END, -ESPIPE);
  case SYS_fstat:
  case SYS_newfstatat: return cx_describe(call, &self->like.file);
  default: return CX_REFUSED;
  }
}

struct cx_verdict cx_socket_serve(const struct cx_call *call) {
  struct cx_connection *self = cx_connection();
  bool is_accepted = cx_is_accepted(call->arg[0]), carries_data = is_accepted || !self->is_stream;
  switch (call->number) {
  case SYS_accept:
  case SYS_accept4:
    return carries_data
               ? CX_REFUSED
               : on_accept(self, call->arg, call->number == SYS_accept4 ? (int)call->arg[3] : 0);
  case SYS_read:
  case SYS_readv:
  case SYS_recvfrom:
  case SYS_recvmsg: return carries_data ? on_receive(self, call) : CX_REFUSED;
  case SYS_write:
  case SYS_writev:
  case SYS_sendto:
  case SYS_sendmsg: return carries_data ? on_send(self, call) : CX_REFUSED;
  case SYS_getsockname:
    return tell_name(call->arg, is_accepted ? self->like.name : cx_dialogue->target.asked);
  default: return is_accepted ? on_accepted(self, call) : CX_REFUSED;
  }
}
