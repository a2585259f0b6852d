/* The client's connections to the daemon. No call here waits. */
#ifndef LIBCLOSUREX_DAEMON_LINKS_H
#define LIBCLOSUREX_DAEMON_LINKS_H

#include <poll.h>

#include "libclosurex/daemon/dialogue.h"

/* Settles the first link's address, for runs that begin in memory. */
void cx_links_promise_address(void);
/* Brings the first link to where such a run has got. Returns 0 or -errno. */
long cx_link_take_over(const struct cx_progress *progress);
/* Whether it is open, and the daemon has not hung up. */
bool cx_link_is_open(int index);
/* Returns 0 or -errno. */
long cx_link_open(int index);
bool cx_link_is_stream(int index);
/* Returns how much of it is dealt with: sent, or lost for good. */
size_t cx_link_send(int index, const uint8_t *data, size_t size);
/* Closes our side, if there is such a thing. */
bool cx_link_finish(int index);
/* Does that for one on which the daemon has hung up. Only when it is idle, or the two would race.
 */
bool cx_links_answer_hang_ups(void);
/* Takes the replies. Returns whether there were any. */
bool cx_links_drain(void);
/* Shows those that have been taken. */
void cx_links_show_replies(void);
/* Whether the kernel still holds back some of what was sent. */
bool cx_links_are_sending(void);
/* Fills in up to CX_MOST_LINKS entries, and returns how many. */
size_t cx_links_to_poll(struct pollfd *waits);
void cx_links_close(void);

#endif
