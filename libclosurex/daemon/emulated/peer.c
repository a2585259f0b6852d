/* Joins the connection to the router, to the snapshot and to each run. */
#include "libclosurex/daemon/emulated/connection.h"
#include "libclosurex/daemon/errands.h"

/* The client must hear of every timer. What we know of other descriptors must stay true. */
static struct cx_verdict on_call(const struct cx_call *call) {
  const struct cx_connection *self = cx_connection();
  struct cx_verdict verdict = cx_waits_serve(call);
  if (verdict.action != CX_PASS) return verdict;
  long fd = call->effects & CX_ON_FD ? cx_call_fd(call) : -1;
  if (cx_is_accepted(fd) || cx_is_listener(fd)) return cx_socket_serve(call);
  bool is_known = cx_is_among(self->silent, fd) || (fd >= 0 && fd == self->epoll_set);
  return cx_pass_if(!(call->effects & CX_SETS_TIMER) && !(is_known && call->effects & CX_EDITS_FD));
}

static void enter_run(void) {
  struct cx_connection *self = cx_connection();
  int number = self->at_snapshot.number;
  self->now = self->at_snapshot;
  cx_dialogue->replies[0].size = cx_dialogue->replies[0].packet_count = 0;
  if (!cx_state()->run.is_sealed) {
    cx_session_make_real();
  } else if (number >= 0) {
    cx_files()->touched |= 1U << number;
    cx_fd_place(number)->now = (struct cx_file){&cx_accepted_ops, .is_new = true};
  }
}

bool cx_peer_create(bool has_own_filter) {
  struct cx_connection *self = cx_allocate(sizeof *self, false);
  if (!self) return false;
  self->peer = (struct cx_peer){.make_real = cx_session_make_real, .enter_run = enter_run};
  self->now.number = -1;
  if (CX_CAN_DISPATCH && !has_own_filter && cx_uses(CX_SEALING) && cx_uses(CX_HOOKS) &&
      cx_thread_count() == 1 && cx_connection_survey(self))
    self->peer.on_call = on_call;
  cx_state()->peer = &self->peer;
  return true;
}

bool cx_daemon_may_be_sealed(void) { return cx_state()->peer && cx_state()->peer->on_call; }

/* The frame is at a wait's own instruction, which is past the hook. */
bool cx_daemon_is_frozen(void) {
  struct cx_connection *self = cx_connection();
  self->at_snapshot = self->now;
  if (self->now.number >= 0) cx_sys(close, self->now.number);
  if (self->peer.on_call && !cx_state()->startup)
    cx_frame_divert(cx_state()->frame, &cx_state()->dispatch.diversion);
  return self->now.number < CX_SEALED_FDS;
}

void cx_daemon_goes_on(void) {
  cx_state()->peer = NULL;
  cx_knock_client(CX_KNOCK_RESUME, false);
}
