/* What the client and a runner both know of a run. A runner may begin it in memory (see
 * emulated/connection.h), and the client then takes over from where that has got to. */
#ifndef LIBCLOSUREX_DAEMON_DIALOGUE_H
#define LIBCLOSUREX_DAEMON_DIALOGUE_H

#include "libclosurex/daemon/addresses.h"

enum { CX_LONGEST_REPLY = 1 << 16, CX_MOST_PACKETS = 128 };

/* On the first link. All zero at the start of an input. */
struct cx_progress {
  size_t consumed;       /* of the input */
  const uint8_t *unread; /* what is left of the last message, or null; a datagram may be empty */
  size_t unread_size;
  in_port_t port;                /* the client's, once the daemon has accepted it over TCP */
  bool is_accepted, is_closed;   /* by the daemon */
  bool is_finished, has_hung_up; /* the client's side is shut down; the daemon's */
};

extern struct cx_dialogue {
  /* The client sets these before it asks for the snapshot. */
  struct cx_binding target;
  struct cx_place client; /* as the daemon sees it */
  int64_t tick;           /* of the daemon's habit */

  struct cx_progress progress;
  /* These are collected, so that what is shown does not depend on when we looked. */
  struct cx_reply {
    size_t size, packet_count;
    size_t packet_ends[CX_MOST_PACKETS]; /* none in a stream */
    uint8_t bytes[2 * CX_LONGEST_REPLY];
  } replies[CX_MOST_LINKS];
} * cx_dialogue;

/* Before the daemon is forked. False if there is no memory. */
bool cx_dialogue_create(void);
/* Takes note of bytes that have been put at the end of this link's. */
void cx_dialogue_add_reply(int link, size_t size, bool is_packet);
/* Shows what has been collected on this link, and forgets it. */
void cx_dialogue_show_reply(int link);

#endif
