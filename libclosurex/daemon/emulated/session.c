/* Plays the client's part in memory, step for step as runs.c and pace.c do, and hands it over. */
#include <poll.h>

#include "libclosurex/daemon/emulated/connection.h"
#include "libclosurex/daemon/errands.h"
#include "libclosurex/descriptors/channels/channels.h"

enum { PATIENCE_MICROS = 1000000 };

uint32_t cx_session_events(int fd) {
  const struct cx_connection *self = cx_connection();
  const struct cx_progress *at = &self->now.progress;
  const uint32_t in = EPOLLIN | EPOLLRDNORM;
  if (self->is_stream && !cx_is_accepted(fd)) return at->is_accepted ? 0 : in;
  bool has_end = at->is_finished || self->now.is_deaf;
  return EPOLLOUT | EPOLLWRNORM | (self->is_tcp ? 0 : EPOLLWRBAND) | (at->unread ? in : 0) |
         (has_end ? in | EPOLLRDHUP : 0) | (has_end && at->has_hung_up ? EPOLLHUP : 0);
}

static bool finish(struct cx_session *session) {
  return session->entry.has_edge = session->progress.is_finished = true;
}

static _Noreturn void end_run(void) {
  struct cx_state *state = cx_state();
  state->dispatch.way_back = NULL;
  state->gate.is_open = true;
  cx_exit(0);
}

static bool deliver(struct cx_connection *self, const struct cx_message *message) {
  struct cx_session *session = &self->now;
  cx_daemon->show(0, true, message->data, message->size);
  if (self->is_stream && !message->size) return true;
  session->progress.unread = message->data;
  session->progress.unread_size = message->size;
  struct cx_entry *entry = self->is_stream ? &session->entry : &session->listener_entry;
  entry->has_edge |= (entry->event.events & (EPOLLIN | EPOLLPRI | EPOLLRDNORM | EPOLLRDBAND)) != 0;
  return true;
}

bool cx_session_advance(void) {
  struct cx_connection *self = cx_connection();
  struct cx_session *session = &self->now;
  struct cx_progress *at = &session->progress;
  bool can_finish = self->is_stream && !at->is_finished && !at->is_closed;
  if (at->unread || (self->is_stream && !at->is_accepted) || cx_state()->dispatch.must_end)
    return false;
  if (can_finish && at->has_hung_up) return finish(session);
  cx_dialogue_show_reply(0);
  session->writes = 0;
  for (struct cx_message message = {.end = at->consumed};;) {
    bool is_at_boundary = session->is_at_boundary;
    session->is_at_boundary = false;
    if (is_at_boundary && cx_daemon->stops_at_boundary(at->consumed)) return false;
    if (!cx_daemon->next_message(&message)) break;
    if (message.link >= 0 || message.size > CX_LONGEST_MESSAGE) return false;
    at->consumed = message.end;
    session->is_at_boundary = message.is_whole;
    if (!at->has_hung_up && !at->is_closed) return deliver(self, &message);
  }
  if (!cx_in_run()) return false;
  if (can_finish) return finish(session);
  end_run();
}

/* ---- Making it real ---- */

/* Loopback nearly always delivers at once. To block would be to look idle. */
static bool await(long fd, short events) {
  for (int64_t start = cx_micros(); cx_micros() - start < PATIENCE_MICROS; cx_sys(sched_yield))
    if (cx_poll_one(fd, events, 0)) return true;
  return false;
}

static bool accept_again(const struct cx_connection *self) {
  const struct cx_session *session = &self->now;
  int number = session->number, flags = session->fd_flags ? O_CLOEXEC : 0;
  long made = await(self->listener, POLLIN) ? cx_sys(accept4, self->listener, NULL, NULL,
                                                     flags | (session->status_flags & O_NONBLOCK))
                                            : -1;
  if (cx_move_fd(made, number, flags) < 0) return false;
  if (cx_files()) cx_files()->real |= 1U << number;
  for (size_t i = 0; i < CX_KEPT_OPTIONS; i++)
    if (session->options[i] != self->like.options[i])
      cx_sys(setsockopt, number, cx_kept_options[i].level, cx_kept_options[i].name,
             &session->options[i], sizeof(int));
  if (session->progress.unread && !await(number, POLLIN)) return false;
  if (session->progress.is_finished && !await(number, POLLRDHUP)) return false;
  if (session->progress.has_hung_up)
    cx_sys(shutdown, number, session->is_deaf ? SHUT_RDWR : SHUT_WR);
  return !session->entry.exists ||
         cx_sys(epoll_ctl, self->epoll_set, EPOLL_CTL_ADD, number, &session->entry.event) == 0;
}

/* Only one socket can be ready. */
static void use_up_edge(const struct cx_connection *self) {
  const struct cx_session *session = &self->now;
  const struct cx_entry *entry =
      session->progress.is_accepted ? &session->entry : &session->listener_entry;
  if (self->epoll_set >= 0 && entry->exists && entry->event.events & EPOLLET && !entry->has_edge)
    cx_sys(epoll_pwait, self->epoll_set, &(struct epoll_event){0}, 1, 0, NULL, 0);
}

void cx_session_make_real(void) {
  const struct cx_connection *self = cx_connection();
  const struct cx_progress *at = &self->now.progress;
  if (self->peer.on_call) cx_channels_renew();
  cx_dialogue->progress = *at;
  cx_knock_client(CX_KNOCK_RESUME, cx_state()->run.is_under_way);
  if (!self->peer.on_call) return;
  bool is_awaited = self->is_stream ? !at->is_accepted : at->unread != NULL;
  if (self->now.number >= 0 ? !accept_again(self) : is_awaited && !await(self->listener, POLLIN)) {
    cx_retire(cx_must_fork("a connection that was served from memory could not be made real", 0,
                           "set CLOSUREX_DISABLE=sealing"));
    cx_exit_now(0);
  }
  use_up_edge(self);
}
