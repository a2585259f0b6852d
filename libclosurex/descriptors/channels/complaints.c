/* What cannot be put back. Any process may find it, and the origin passes it on, each thing once.
 */
#include "libclosurex/descriptors/channels/channel.h"

static void post(struct cx_complaints *board, const char *text) {
  for (unsigned i = 0; i < board->count; i++)
    if (cx_equal(board->texts[i], text)) return;
  if (board->count == CX_COUNT(board->texts)) return;
  bool is_last = board->count == CX_COUNT(board->texts) - 1;
  cx_format(board->texts[board->count], "%s", is_last ? "more descriptors are shared too" : text);
  atomic_fetch_add(&board->count, 1);
}

void cx_channels_complain(const char *text) {
  struct cx_channels *all = cx_state()->channels;
  all->is_inexact = true;
  if (!all->is_trying) post(all->complaints, text);
}

void cx_channel_complain(const struct cx_channel *channel, const char *why) {
  char text[CX_COMPLAINT_SIZE];
  cx_format(text,
            "descriptor %d %s, so runs may affect one another through it, as under the fork "
            "server; open it after the snapshot to avoid that",
            channel->fd < 0 ? channel->socket.listener->fd : channel->fd, why);
  cx_channels_complain(text);
}

void cx_channel_leave_alone(struct cx_channel *channel, const char *why) {
  channel->kind = CX_LEFT_ALONE;
  cx_channel_complain(channel, why);
}

const char *cx_next_complaint(void) {
  struct cx_channels *all = cx_state()->channels;
  if (!all || all->complaints_told == all->complaints->count) return NULL;
  return all->complaints->texts[all->complaints_told++];
}
