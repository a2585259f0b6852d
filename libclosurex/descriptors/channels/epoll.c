/* Epoll sets: the interest list, which edges and shots are used up, and the order of events. */
#include <sys/epoll.h>

#include "libclosurex/descriptors/channels/channel.h"

#define MODIFIERS (EPOLLET | EPOLLONESHOT | EPOLLWAKEUP | EPOLLEXCLUSIVE)

/* In a set's list, those with an event pending come last, in the order of their events. */
struct cx_interest {
  struct cx_interest *next;
  int fd;
  bool pending;
  struct epoll_event event;
};

static uint64_t field(const char *line, const char *name, unsigned base) {
  const char *text = cx_find(line, name);
  if (!text) return 0;
  text += cx_length(name);
  return cx_parse(&text, base);
}

static void read_interest(const char *line, void *context) {
  struct cx_channel *channel = context;
  if (!cx_after(line, "tfd:")) return;
  int fd = (int)field(line, "tfd:", 10);
  ino_t inode = field(line, "ino:", 16);
  struct stat file = {0};
  struct cx_interest *interest = cx_allocate(sizeof *interest, false);
  if (!interest || cx_sys(fstat, fd, &file) < 0 || (inode && file.st_ino != inode)) {
    cx_channel_complain(channel, "watches a descriptor that has moved, which it will not in runs");
    return;
  }
  struct epoll_event event = {field(line, "events:", 16), {.u64 = field(line, "data:", 16)}};
  *interest = (struct cx_interest){channel->interests, fd, false, event};
  channel->interests = interest;
}

static bool has_fired(const struct cx_interest *interest) {
  return !(interest->event.events & ~MODIFIERS);
}

/* An event carries only its data, which several interests may share: it is the first ready one's.
 */
static void mark_pending(struct cx_channel *channel, struct epoll_event event) {
  struct cx_interest **link = &channel->interests;
  for (; *link; link = &(*link)->next) {
    const struct cx_interest *at = *link;
    if (!at->pending && !has_fired(at) && at->event.data.u64 == event.data.u64 &&
        cx_poll_one(at->fd, (short)at->event.events, 0))
      break;
  }
  struct cx_interest *found = *link;
  if (!found) return;
  *link = found->next;
  while (*link) link = &(*link)->next;
  *link = found;
  found->next = NULL;
  found->pending = true;
}

/* Takes all events into the scratch buffer, and returns how many. */
static long take_events(const struct cx_channel *channel) {
  return cx_sys(epoll_pwait, channel->fd, cx_state()->channels->scratch,
                CX_LONGEST_CHUNK / sizeof(struct epoll_event), 0, NULL, 0);
}

void cx_epoll_describe(struct cx_channel *channel) {
  if (cx_channel_info(channel, read_interest) < 0)
    cx_channel_leave_alone(channel, "has no /proc/self/fdinfo");
}

/* Two things that the kernel shows to nobody: a descriptor that was ready and has been read keeps
 * its place in the order of events until the next wait, and a used shot ignores even errors. */
static bool hides_state(const struct cx_channel *channel) {
  uint64_t used = cx_fd_find(channel->fd)->now.used_since_wait;
  for (const struct cx_interest *at = channel->interests; at; at = at->next) {
    if (channel->interests->next && !at->pending && at->fd < CX_LOW_FDS && used >> at->fd & 1)
      return true;
    if (has_fired(at) && !cx_poll_one(at->fd, POLLIN | POLLOUT, 0)) return true;
  }
  return false;
}

void cx_epoll_save(struct cx_channel *channel) {
  const struct epoll_event *events = (const void *)cx_state()->channels->scratch;
  for (long i = 0, count = take_events(channel); i < count; i++) mark_pending(channel, events[i]);
  struct cx_channels *all = cx_state()->channels;
  if (all->is_trying && hides_state(channel)) all->is_inexact = true;
}

bool cx_epoll_watches_only(const struct cx_channel *channel, bool (*is_fine)(unsigned long fd)) {
  for (const struct cx_interest *at = channel->interests; at; at = at->next)
    if (!is_fine(at->fd)) return false;
  return true;
}

static void control(const struct cx_channel *channel, int operation, int fd,
                    struct epoll_event event) {
  if (cx_sys(epoll_ctl, channel->fd, operation, fd, &event) < 0)
    cx_channel_complain(channel, "could not be given all its interests again");
}

void cx_epoll_renew(struct cx_channel *channel) {
  cx_channel_place(channel, cx_sys(epoll_create1, 0));
}

/* No call makes an edge or a shot that is used up, so they are added first and then used up. A shot
 * whose descriptor is not ready in any way stays armed, for errors and hang-ups only. */
void cx_epoll_refill(struct cx_channel *channel) {
  const struct cx_interest *at = channel->interests;
  bool has_used_events = false;
  for (; at && !at->pending; at = at->next) {
    struct epoll_event event = at->event;
    if (has_fired(at))
      event.events |= cx_poll_one(at->fd, POLLIN | POLLOUT, 0) & (POLLIN | POLLOUT);
    has_used_events |= has_fired(at) || event.events & EPOLLET;
    control(channel, EPOLL_CTL_ADD, at->fd, event);
  }
  if (has_used_events) take_events(channel);
  for (; at; at = at->next) control(channel, EPOLL_CTL_ADD, at->fd, at->event);
}
