/* The calls that a traced start-up may make on channels, so that a snapshot can lie after messages
 * that went through a socket. Such a call must leave no mark outside the process, since the trace
 * may be abandoned, and only state that cx_channels_carry() can write down. */
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "libclosurex/channels/channel.h"

enum { FIRST_FD = 3, FD_LIMIT = 64, SOCKET_TYPE_MASK = 0xf };

/* Sets of descriptors, a bit for each. */
struct cx_channel_trace {
  uint64_t private; /* made anew by this process, or during the trace */
  uint64_t listeners;
  uint64_t used_since_wait[FD_LIMIT]; /* for each epoll set */
  bool has_served;
};

static uint64_t bit(unsigned long fd) { return (unsigned)fd < FD_LIMIT ? 1UL << (unsigned)fd : 0; }

static struct cx_channel_trace *trace(void) {
  return cx_state()->channels ? cx_state()->channels->trace : NULL;
}

static bool is_private(unsigned long fd) { return trace()->private & bit(fd); }

bool cx_trace_knows(unsigned long fd) { return (trace()->private | trace()->listeners) & bit(fd); }

void cx_channels_allow_in_trace(void) {
  struct cx_channels *all = cx_state()->channels;
  if (!all || all->is_inexact || !(all->trace = cx_allocate(sizeof *all->trace, false))) return;
  CX_EACH_CHANNEL(channel) {
    enum cx_channel_kind kind = channel->kind == CX_COPY ? channel->peer->kind : channel->kind;
    if (kind == CX_LISTENER) all->trace->listeners |= bit(channel->fd);
    if (kind >= CX_SECOND_END && kind < CX_LISTENER) all->trace->private |= bit(channel->fd);
  }
  CX_EACH_CHANNEL(channel) {
    const struct cx_channel *set = channel->kind == CX_COPY ? channel->peer : channel;
    if (set->kind == CX_EPOLL && !cx_epoll_watches_only(set, cx_trace_knows))
      all->trace->private &= ~bit(channel->fd);
  }
}

bool cx_trace_has_used_channels(void) { return trace() && trace()->has_served; }

bool cx_trace_used_since_wait(int set, int fd) {
  return trace() && bit(set) && trace()->used_since_wait[set] & bit(fd);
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
    if (!fds || (fds[i].fd >= 0 && !cx_trace_knows(fds[i].fd))) return false;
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
    return trace()->listeners & bit(arg[0]) &&
           cx_socket_address((long)arg[0], false).family != AF_UNIX;
  case SYS_getpeername:
  case SYS_getsockname:
  case SYS_getsockopt: return cx_trace_knows(arg[0]);
  case SYS_setsockopt:
    return is_private(arg[0]) && cx_socket_option_is_known((int)arg[1], (int)arg[2]);
  case SYS_fcntl:
    return is_private(arg[0]) && (arg[1] == F_SETFD || (arg[1] == F_SETFL && !(arg[2] & O_ASYNC)));
  case SYS_ioctl:
    return is_private(arg[0]) && ((unsigned)arg[1] == FIONBIO || (unsigned)arg[1] == FIONREAD);
  case SYS_epoll_ctl: return is_private(arg[0]) && cx_trace_knows(arg[2]);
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

/* A number that the sets cannot hold ends the trace's use of it, but it is still saved. */
static void adopt(long fd) {
  if (fd < FIRST_FD) return;
  trace()->private |= bit(fd);
  if (bit(fd)) trace()->used_since_wait[fd] = 0;
}

static void note(const struct cx_call *call, long result) {
  const unsigned long *arg = call->arg;
  const int *ends = (const int *)arg[call->number == SYS_socketpair ? 3 : 0];
  switch (call->number) {
  case SYS_pipe:
  case SYS_pipe2:
  case SYS_socketpair: adopt(ends[0]), adopt(ends[1]); return;
  case SYS_epoll_create:
  case SYS_epoll_create1:
  case SYS_eventfd2:
  case SYS_socket:
  case SYS_timerfd_create: adopt(result); return;
  case SYS_epoll_pwait:
  case SYS_epoll_wait:
    if (result < (int)arg[2]) trace()->used_since_wait[(unsigned)arg[0]] = 0;
    return;
  case SYS_poll: return;
  case SYS_accept:
  case SYS_accept4: adopt(result); break;
  case SYS_close: trace()->private &= ~bit(arg[0]); break;
  default: break;
  }
  uint64_t used = bit(arg[call->number == SYS_epoll_ctl ? 2 : 0]);
  for (int set = 0; set < FD_LIMIT; set++) trace()->used_since_wait[set] |= used;
}

bool cx_channels_serve(const struct cx_call *call, long *result) {
  if (!trace() || !is_allowed(call)) return false;
  *result = cx_make_call(call);
  /* This one had no effect but its signal, so runs can make it again, and get that. */
  if (*result == -EPIPE && cx_take_signal(CX_SIGNAL_BIT(SIGPIPE), 0) == SIGPIPE) return false;
  trace()->has_served = true;
  if (*result >= 0) note(call, *result);
  return true;
}
