/* Eventfds, timerfds and signalfds, whose whole state is a few numbers in /proc/self/fdinfo. */
#include <linux/ioctl.h>
#include <sys/timerfd.h>

#include "libclosurex/descriptors/channels/channel.h"

#define TIMERFD_SET_TICKS _IOW('T', 0, uint64_t)

enum { EVENTFD_SEMAPHORE = 1 };

static void read_field(const char *line, void *context) {
  struct cx_channel *channel = context;
  const char *count = cx_after(line, channel->kind == CX_EVENTFD ? "eventfd-count:" : "sigmask:");
  const char *ticks = cx_after(line, "ticks:");
  const char *clock = cx_after(line, "clockid:");
  if (count) channel->count = cx_parse(&count, 16);
  if (ticks) channel->count = cx_parse(&ticks, 10);
  if (clock) channel->clock = (int)cx_parse(&clock, 10);
}

/* Before Linux 6.5 only a read tells: it takes 1 from a semaphore, and all from any other. */
static bool is_semaphore(const struct cx_channel *channel) {
  uint64_t value = 2;
  if (channel->count < value) cx_sys(write, channel->fd, &value, sizeof value);
  cx_sys(read, channel->fd, &value, sizeof value);
  return value == 1;
}

void cx_counter_save(struct cx_channel *channel) {
  /* This also brings a periodic timer's ticks up to date. */
  if (channel->kind == CX_TIMERFD) cx_sys(timerfd_gettime, channel->fd, &channel->timer);
  if (cx_channel_info(channel, read_field) < 0)
    cx_channel_leave_alone(channel, "has no /proc/self/fdinfo");
  else if (channel->kind == CX_EVENTFD && is_semaphore(channel))
    channel->flags = EVENTFD_SEMAPHORE;
}

/* Setting ticks is an option of the kernel. Without it, an expired timer can still expire again. */
static void set_ticks(const struct cx_channel *channel) {
  if (cx_sys(ioctl, channel->fd, TIMERFD_SET_TICKS, &channel->count) == 0) return;
  struct itimerspec at_once = {channel->timer.it_interval, {0, 1}};
  cx_sys(timerfd_settime, channel->fd, 0, &at_once, NULL);
  cx_poll_one(channel->fd, POLLIN, -1);
  if (channel->count > 1) cx_channel_complain(channel, "had ticks that this kernel cannot set");
}

void cx_counter_renew(struct cx_channel *channel) {
  if (channel->kind == CX_SIGNALFD) {
    cx_channel_place(channel, cx_sys(signalfd4, -1, &channel->count, sizeof channel->count, 0));
  } else if (channel->kind == CX_EVENTFD) {
    if (cx_channel_place(channel, cx_sys(eventfd2, 0, channel->flags)) && channel->count)
      cx_sys(write, channel->fd, &channel->count, sizeof channel->count);
  } else if (cx_channel_place(channel, cx_sys(timerfd_create, channel->clock, 0))) {
    cx_sys(timerfd_settime, channel->fd, 0, &channel->timer, NULL);
    if (channel->count) set_ticks(channel);
  }
}
