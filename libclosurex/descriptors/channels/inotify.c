/* Inotify descriptors. The kernel hides a watch's path, so only an empty one is made anew. */
#include "libclosurex/descriptors/channels/channel.h"

static void look_for_watch(const char *line, void *context) {
  struct cx_channel *channel = context;
  channel->count += cx_after(line, "inotify ") != NULL;
}

void cx_inotify_describe(struct cx_channel *channel) {
  if (cx_channel_info(channel, look_for_watch) < 0 || channel->count || channel->events)
    cx_channel_leave_alone(channel, "is of a kind that cannot be put back");
}

void cx_inotify_renew(struct cx_channel *channel) {
  cx_channel_place(channel, cx_sys(inotify_init1, 0));
}
