/* See errands.h. */
#include "libclosurex/daemon/errands.h"
#include "libclosurex/core/state.h"
#include "libclosurex/daemon/emulated/connection.h"

enum { MOST_FDS = 64 };

union parcel {
  struct cmsghdr header;
  char room[CMSG_SPACE(MOST_FDS * sizeof(int))];
};

/* These are part of the snapshot. */
static int proc_folder;
static bool was_ended;

static int *fds_in(union parcel *parcel) { return (int *)CMSG_DATA(&parcel->header); }

bool cx_daemon_has_client(void) { return cx_knock_client(CX_KNOCK_HELLO, 0) == 0; }

void cx_daemon_is_dying(void) { cx_knock_client(CX_KNOCK_DYING, 0); }

void cx_errands_prepare(void) {
  proc_folder = cx_proc_folder;
  if (cx_state()) cx_close_hidden_fds();
}

long cx_errands_give_fds(struct cx_task *task, uintptr_t place) {
  struct cx_range hidden = cx_state()->hidden_fds;
  struct cx_place to;
  size_t count = CX_MIN(cx_size(hidden), (size_t)MOST_FDS);
  union parcel parcel = {{CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
  for (size_t i = 0; i < count; i++) fds_in(&parcel)[i] = (int)(hidden.start + i);
  if (!cx_task_read(task, &to, place, sizeof to)) return -EFAULT;
  struct msghdr message = {&to, to.size, .msg_control = &parcel,
                           .msg_controllen = parcel.header.cmsg_len};
  long fd = cx_sys(socket, AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0),
       result = cx_sys(sendmsg, fd, &message, 0);
  cx_sys(close, fd);
  return result;
}

static bool take_fds_back(void) {
  struct cx_range hidden = cx_state()->hidden_fds;
  union parcel parcel = {.room = ""};
  struct msghdr message = {.msg_control = &parcel, .msg_controllen = sizeof parcel};
  struct cx_place place = cx_private_place(AF_UNIX);
  long fd = cx_sys(socket, AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
  cx_sys(bind, fd, &place, place.size);
  place = cx_own_place(fd);
  if (cx_knock_client(CX_KNOCK_FOR_FDS, (uintptr_t)&place) == 0) cx_sys(recvmsg, fd, &message, 0);
  cx_sys(close, fd);
  size_t count = parcel.header.cmsg_len ? (parcel.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
  bool has_all = count == cx_size(hidden);
  for (size_t i = 0; i < count; i++) {
    int number = (int)(hidden.start + i);
    if (!has_all || !(has_all = cx_sys(fcntl, number, F_GETFD) < 0))
      cx_sys(close, fds_in(&parcel)[i]);
    else
      has_all = cx_replace_hidden_fd(number, fds_in(&parcel)[i]);
  }
  if (has_all) cx_proc_folder = proc_folder;
  return has_all;
}

/* A hook makes calls from our address, where the daemon's filter would not judge them. */
static bool decline(struct cx_call *call) {
  (void)call;
  return false;
}

void cx_errand_take_snapshot(long has_own_filter) {
  if (has_own_filter) cx_state()->gate.hook = decline;
  bool has_fds = take_fds_back();
  if (has_fds && cx_peer_create(has_own_filter)) {
    cx_daemon->take_snapshot();
  } else {
    cx_daemon->refuse_snapshot(
        has_fds ? "has used up its memory"
                : "has lowered its limit of descriptors, or has left our network namespace");
    cx_daemon_goes_on();
  }
  for (;;) cx_knock_client(CX_KNOCK_GO_BACK, 0);
}

void cx_errand_end_run(long unused) {
  (void)unused;
  was_ended = true;
  cx_exit(0);
}

void cx_daemon_run_ends(int exit_status) {
  if (!cx_daemon || was_ended) return;
  if (cx_state()->run.is_sealed)
    cx_dialogue_show_reply(0);
  else
    cx_knock_client(CX_KNOCK_RUN_ENDS, exit_status);
}
