/* The first connection of a sealed run, served from memory by the runner itself.
 *
 * The client sleeps meanwhile. A wait for which nothing is ready is the daemon's idleness, and
 * takes the client's next step. Only the plain forms of calls are served. At any other the seal
 * breaks: the client connects, the runner accepts under the number that the daemon knows, and the
 * run goes on with real sockets. Everything in this folder runs in the daemon's process.
 *
 * A bad pointer makes a call be refused, so its memory is touched before anything is changed. */
#ifndef LIBCLOSUREX_DAEMON_EMULATED_CONNECTION_H
#define LIBCLOSUREX_DAEMON_EMULATED_CONNECTION_H

#include <sys/epoll.h>

#include "libclosurex/daemon/dialogue.h"
#include "libclosurex/emulate/open-files.h"

/* A message of this size, and this many writes for each, fit any socket's buffers at once. */
enum { CX_LONGEST_MESSAGE = 16384, CX_MOST_WRITES = 64 };

/* Those of the accepted socket that are kept in memory. They change nothing that a run there shows.
 */
enum { CX_KEPT_OPTIONS = 6, CX_NO_OPTION = -1 };
extern const struct cx_kept_option {
  int level, name;
  int most; /* 1 for a switch; any other is at least 1 */
} cx_kept_options[CX_KEPT_OPTIONS];

/* A socket's entry in the daemon's epoll set. */
struct cx_entry {
  bool exists, has_edge;
  struct epoll_event event;
};

struct cx_session {
  struct cx_progress progress;
  bool is_at_boundary; /* between two whole messages, and cx_daemon has not been told */
  bool is_deaf;        /* the daemon has shut down its reading too */
  int number;          /* of the accepted socket, or -1 */
  int status_flags, fd_flags;
  unsigned writes;
  struct cx_entry entry, listener_entry;
  int options[CX_KEPT_OPTIONS];
};

/* What the kernel says of a real one. */
struct cx_likeness {
  struct stat file;
  struct cx_place name;
  int options[CX_KEPT_OPTIONS];
  socklen_t tcp_info_size, control_size;
  uint8_t tcp_info[512];
  _Alignas(struct cmsghdr) uint8_t control[128]; /* that comes with a datagram */
};

struct cx_connection {
  struct cx_peer peer;
  /* A bit for each descriptor: the named socket; others on which no input can come in such a run.
   */
  uint64_t listeners, silent;
  int listener, epoll_set; /* the latter may be -1 */
  bool is_stream, is_tcp, listener_blocks;
  struct cx_likeness like;
  struct cx_session at_snapshot, now;
};

static inline struct cx_connection *cx_connection(void) {
  return (struct cx_connection *)cx_state()->peer;
}

static inline bool cx_is_among(uint64_t set, unsigned long fd) {
  return (unsigned)fd < CX_LOW_FDS && set >> (unsigned)fd & 1;
}

static inline bool cx_is_listener(unsigned long fd) {
  return cx_is_among(cx_connection()->listeners, fd);
}

static inline bool cx_is_accepted(unsigned long fd) {
  return (int)fd >= 0 && (int)fd == cx_connection()->now.number;
}

/* ---- survey.c ---- */

/* As the daemon waits for its first client: fills in all but `peer`. False if its socket cannot be
 * served from memory. */
bool cx_connection_survey(struct cx_connection *connection);

/* ---- session.c ---- */

/* As poll() would give them, for the named or the accepted socket. */
uint32_t cx_session_events(int fd);
/* The daemon is idle: takes the client's next step, or ends the run. False if neither can be. */
bool cx_session_advance(void);
/* Has the client take over. */
void cx_session_make_real(void);

/* ---- socket.c ---- */

extern const struct cx_file_ops cx_accepted_ops;

/* A call on the named or the accepted socket. */
struct cx_verdict cx_socket_serve(const struct cx_call *call);

/* ---- waits.c ---- */

/* CX_PASS unless it is a wait for descriptors, or changes an epoll set. */
struct cx_verdict cx_waits_serve(const struct cx_call *call);

/* ---- peer.c ---- */

/* Before the snapshot. False if there is no memory. */
bool cx_peer_create(bool has_own_filter);

#endif
