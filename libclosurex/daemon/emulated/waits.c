/* poll, select and epoll. No signal can be pending in a sealed run, so their masks do not matter.
 */
#include <poll.h>
#include <sys/select.h>

#include "libclosurex/daemon/emulated/connection.h"
#include "libclosurex/daemon/idle.h"

#define OUTPUT (EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND)
#define UNASKED (EPOLLERR | EPOLLHUP)

enum { UNKNOWN = -1, FOR_EVER = -1, BAD_LIMIT = -2, MASK_SIZE = 8 };

/* Returns how many descriptors are ready, and gives the program those; or UNKNOWN. */
typedef long looker(const unsigned long *arg, bool is_last);

static long events_of(int fd, uint32_t wanted) {
  if (cx_is_listener(fd) || cx_is_accepted(fd)) return cx_session_events(fd) & wanted;
  return cx_is_among(cx_connection()->silent, fd) && !(wanted & OUTPUT) ? 0 : UNKNOWN;
}

static long look_by_poll(const unsigned long *arg, bool is_last) {
  struct pollfd *fds = (struct pollfd *)arg[0];
  unsigned count = arg[1];
  long ready = 0;
  (void)is_last;
  if (!count || count > 2 * CX_SEALED_FDS)
    return UNKNOWN; /* the limit on descriptors allows those */
  for (struct pollfd *at = fds; at < fds + count; at++) {
    long events = at->fd < 0 ? 0 : events_of(at->fd, (uint16_t)at->events | UNASKED);
    if (events == UNKNOWN) return UNKNOWN;
    at->revents = (short)events;
    ready += events != 0;
  }
  return ready;
}

/* The sets are the answer too, so they are written only once there is one. */
static long look_by_select(const unsigned long *arg, bool is_last) {
  static const uint32_t meanings[] = {EPOLLIN | UNASKED, EPOLLOUT, EPOLLPRI};
  uint64_t found[CX_COUNT(meanings)] = {0};
  int count = (int)arg[0];
  long ready = 0;
  if (count <= 0 || count > CX_LOW_FDS || !(arg[1] | arg[2] | arg[3])) return UNKNOWN;
  for (size_t set = 0; set < CX_COUNT(meanings); set++)
    for (int fd = 0; fd < count && arg[1 + set]; fd++) {
      long events = cx_is_among(*(uint64_t *)arg[1 + set], fd) ? events_of(fd, meanings[set]) : 0;
      if (events == UNKNOWN) return UNKNOWN;
      found[set] |= (uint64_t)(events != 0) << fd;
      ready += events != 0;
    }
  for (size_t set = 0; set < CX_COUNT(meanings) && (ready || is_last); set++)
    if (arg[1 + set]) *(uint64_t *)arg[1 + set] = found[set];
  return ready;
}

/* Only one socket can be ready. */
static long look_by_epoll(const unsigned long *arg, bool is_last) {
  struct cx_connection *self = cx_connection();
  bool is_accepted = self->now.progress.is_accepted;
  struct cx_entry *entry = is_accepted ? &self->now.entry : &self->now.listener_entry;
  (void)is_last;
  if ((int)arg[0] != self->epoll_set || self->epoll_set < 0 || (int)arg[2] <= 0 ||
      (int)arg[2] > INT32_MAX / (int)sizeof entry->event)
    return UNKNOWN;
  if (!entry->exists || (entry->event.events & EPOLLET && !entry->has_edge)) return 0;
  uint32_t events = cx_session_events(is_accepted ? self->now.number : self->listener) &
                    (entry->event.events | UNASKED);
  if (events) *(struct epoll_event *)arg[1] = (struct epoll_event){events, entry->event.data};
  entry->has_edge = false;
  return events != 0;
}

/* A limit that stands for work is left to the client, which waits for it. */
static struct cx_verdict wait(looker *look, const unsigned long *arg, int64_t limit) {
  if (limit == BAD_LIMIT) return CX_REFUSED;
  for (;;) {
    long ready = look(arg, !limit);
    if (ready || !limit) return cx_answer_if(ready != UNKNOWN, ready);
    if (cx_is_work(limit, cx_dialogue->tick) || !cx_session_advance()) return CX_REFUSED;
  }
}

/* A Unix socket has an edge each time that the client reads. */
static struct cx_verdict control(const unsigned long *arg) {
  struct cx_connection *self = cx_connection();
  struct cx_entry *entry = &self->now.entry;
  int operation = (int)arg[1];
  if ((int)arg[0] != self->epoll_set || self->epoll_set < 0 || !cx_is_accepted(arg[2]) ||
      (entry->exists ? operation != EPOLL_CTL_MOD && operation != EPOLL_CTL_DEL
                     : operation != EPOLL_CTL_ADD))
    return CX_REFUSED;
  struct epoll_event event =
      operation == EPOLL_CTL_DEL ? (struct epoll_event){0} : *(const struct epoll_event *)arg[3];
  if (event.events & (EPOLLONESHOT | EPOLLEXCLUSIVE | EPOLLWAKEUP) ||
      (event.events & EPOLLET &&
       (self->now.progress.has_hung_up || (event.events & OUTPUT && !self->is_tcp))))
    return CX_REFUSED;
  *entry = (struct cx_entry){operation != EPOLL_CTL_DEL, true, event};
  return cx_answer(0);
}

static int64_t millis(unsigned long argument) {
  return (int)argument < 0 ? FOR_EVER : 1000L * (int)argument;
}

/* A timeval has a timespec's layout, in another unit. */
static int64_t micros(unsigned long address, long parts_per_micro) {
  const struct timespec *time = (const struct timespec *)address;
  if (!time) return FOR_EVER;
  if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= 1000000 * parts_per_micro)
    return BAD_LIMIT;
  return CX_MIN(time->tv_sec, INT32_MAX) * 1000000 +
         (time->tv_nsec + parts_per_micro - 1) / parts_per_micro;
}

static int64_t if_masked_well(unsigned long mask, unsigned long size, int64_t limit) {
  return mask && size != MASK_SIZE ? BAD_LIMIT : limit;
}

struct cx_verdict cx_waits_serve(const struct cx_call *call) {
  const unsigned long *arg = call->arg, *mask = (const unsigned long *)arg[5];
  switch (call->number) {
  case SYS_poll: return wait(look_by_poll, arg, millis(arg[2]));
  case SYS_ppoll:
    return wait(look_by_poll, arg, if_masked_well(arg[3], arg[4], micros(arg[2], 1000)));
  case SYS_select: return wait(look_by_select, arg, micros(arg[4], 1));
  case SYS_pselect6:
    return wait(look_by_select, arg,
                if_masked_well(mask ? mask[0] : 0, mask ? mask[1] : 0, micros(arg[4], 1000)));
  case SYS_epoll_wait: return wait(look_by_epoll, arg, millis(arg[3]));
  case SYS_epoll_pwait:
    return wait(look_by_epoll, arg, if_masked_well(arg[4], arg[5], millis(arg[3])));
  case SYS_epoll_pwait2:
    return wait(look_by_epoll, arg, if_masked_well(arg[4], arg[5], micros(arg[3], 1000)));
  case SYS_epoll_ctl: return control(arg);
  default: return CX_PASSED;
  }
}
