/* See policy.h. */
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "libclosurex/descriptors/channels/channel.h"
#include "libclosurex/policy/policy.h"

enum { FIRST_FD = 3, SOCKET_TYPE_MASK = 0xf };

static struct cx_verdict refuse(struct cx_fd *fd, const struct cx_call *call) {
  (void)fd;
  (void)call;
  return CX_REFUSED;
}

/* What is allowed on them is served before their operations are asked. A private channel was made
 * anew by this process, or during the trace. */
static const struct cx_file_ops private = {.on_call = refuse}, listener = {.on_call = refuse};

static bool has_ops(unsigned long fd, const struct cx_file_ops *ops) {
  return cx_fd_place(fd) && cx_fd_place(fd)->now.ops == ops;
}

static bool is_private(unsigned long fd) { return has_ops(fd, &private); }

static bool is_known(unsigned long fd) { return is_private(fd) || has_ops(fd, &listener); }

/* A number that has no place in the table ends the trace's use of it, but it is still saved. */
static void adopt(long fd, const struct cx_file_ops *ops) {
  if (cx_fd_place(fd)) cx_fd_place(fd)->now = (struct cx_file){.ops = ops};
}

bool cx_startup_channels_begin(void) {
  if (!cx_state()->channels || cx_state()->channels->is_inexact) return false;
  CX_EACH_CHANNEL(channel) {
    enum cx_channel_kind kind = channel->kind == CX_COPY ? channel->peer->kind : channel->kind;
    if (kind >= CX_SECOND_END && kind <= CX_LISTENER)
      adopt(channel->fd, kind == CX_LISTENER ? &listener : &private);
  }
  CX_EACH_CHANNEL(channel) {
    const struct cx_channel *set = channel->kind == CX_COPY ? channel->peer : channel;
    if (set->kind == CX_EPOLL && !cx_epoll_watches_only(set, is_known)) adopt(channel->fd, NULL);
  }
  return true;
}

static bool leads_to_own_listener(const struct sockaddr_in *target, socklen_t size) {
  struct cx_address address = {.size = size};
  if (!target || size < sizeof *target || size > sizeof address.local) return false;
  cx_copy(&address.local, target, size);
  CX_EACH_CHANNEL(channel) {
    struct cx_address name = channel->socket.name;
    if (channel->kind != CX_LISTENER || name.family == AF_UNIX) continue;
    if (name.family == AF_INET && name.inet.sin_addr.s_addr == INADDR_ANY)
      name.inet.sin_addr.s_addr = __builtin_bswap32(INADDR_LOOPBACK);
    if (cx_same_address(&name, &address)) return true;
  }
  return false;
}

static bool polls_channels(const struct pollfd *fds, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (!fds || (fds[i].fd >= 0 && !is_known(fds[i].fd))) return false;
  return count > 0;
}

static bool is_plain_message(const struct msghdr *header) {
  return header && !header->msg_name && !header->msg_controllen;
}

static bool is_stream(const unsigned long *arg) {
  return (arg[1] & SOCKET_TYPE_MASK) == SOCK_STREAM && (arg[0] == AF_INET || arg[0] == AF_INET6);
}

static bool is_allowed(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_epoll_create:
  case SYS_epoll_create1:
  case SYS_eventfd2:
  case SYS_pipe:
  case SYS_pipe2:
  case SYS_timerfd_create: return true;
  case SYS_socketpair: return arg[0] == AF_UNIX;
  case SYS_socket: return is_stream(arg);
  case SYS_connect: return is_private(arg[0]) && leads_to_own_listener((void *)arg[1], arg[2]);
  case SYS_accept:
  case SYS_accept4:
    return has_ops(arg[0], &listener) && cx_socket_address((long)arg[0], false).family != AF_UNIX;
  case SYS_getpeername:
  case SYS_getsockname:
  case SYS_getsockopt: return is_known(arg[0]);
  case SYS_setsockopt:
    return is_private(arg[0]) && cx_socket_option_is_known((int)arg[1], (int)arg[2]);
  case SYS_fcntl:
    return is_private(arg[0]) && (arg[1] == F_SETFD || (arg[1] == F_SETFL && !(arg[2] & O_ASYNC)));
  case SYS_ioctl:
    return is_private(arg[0]) && ((unsigned)arg[1] == FIONBIO || (unsigned)arg[1] == FIONREAD);
  case SYS_epoll_ctl: return is_private(arg[0]) && is_known(arg[2]);
  case SYS_epoll_pwait: return is_private(arg[0]) && !arg[4];
  case SYS_poll: return polls_channels((void *)arg[0], arg[1]);
  case SYS_sendto: return is_private(arg[0]) && !arg[4] && !(arg[3] & (MSG_OOB | MSG_MORE));
  case SYS_recvmsg:
  case SYS_sendmsg:
    return is_private(arg[0]) && is_plain_message((void *)arg[1]) &&
           !(arg[2] & (MSG_OOB | MSG_MORE));
  case SYS_close:
  case SYS_epoll_wait:
  case SYS_read:
  case SYS_readv:
  case SYS_recvfrom:
  case SYS_shutdown:
  case SYS_timerfd_gettime:
  case SYS_timerfd_settime:
  case SYS_write:
  case SYS_writev: return is_private(arg[0]) || (int)arg[0] < 0;
  default: return false;
  }
}

static void adopt_new(long fd) { adopt(fd, fd < FIRST_FD ? NULL : &private); }

static void note(const struct cx_call *call, long result) {
  const unsigned long *arg = call->arg;
  const int *ends = (const int *)arg[call->number == SYS_socketpair ? 3 : 0];
  switch (call->number) {
  case SYS_pipe:
  case SYS_pipe2:
  case SYS_socketpair: adopt_new(ends[0]), adopt_new(ends[1]); return;
  case SYS_epoll_create:
  case SYS_epoll_create1:
  case SYS_eventfd2:
  case SYS_socket:
  case SYS_timerfd_create: adopt_new(result); return;
  case SYS_epoll_pwait:
  case SYS_epoll_wait:
    if (result < (int)arg[2]) cx_fd_place(arg[0])->now.used_since_wait = 0;
    return;
  case SYS_poll: return;
  case SYS_accept:
  case SYS_accept4: adopt_new(result); break;
  case SYS_close: adopt((long)arg[0], NULL); break;
  default: break;
  }
  unsigned used = arg[call->number == SYS_epoll_ctl ? 2 : 0];
  for (int set = 0; set < CX_LOW_FDS && used < CX_LOW_FDS; set++)
    cx_fd_place(set)->now.used_since_wait |= 1UL << used;
}

struct cx_verdict cx_startup_channels_serve(const struct cx_call *call) {
  if (!is_allowed(call)) return CX_REFUSED;
  uint64_t mask = cx_set_mask(~0UL);
  long result = cx_make_call(call);
  /* This one had no effect but its signal, so runs can make it again, and get that. */
  bool broke_pipe = result == -EPIPE && cx_take_signal(CX_SIGNAL_BIT(SIGPIPE), 0) == SIGPIPE;
  cx_set_mask(mask);
  if (result >= 0) note(call, result);
  return broke_pipe ? CX_REFUSED : cx_answer(result);
}
