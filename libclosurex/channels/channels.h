/* Channels: the pipes, sockets, epoll sets, eventfds, timerfds and signalfds that the program
 * opened before the origin was frozen.
 *
 * A fork shares their state, so no frozen process can hold it. The origin writes it down instead.
 * Each run then gets new objects in that state under the old numbers, which is right whatever the
 * last run did, however it ended, and costs less than finding out. Only a socket that owns an
 * address, or whose peer is elsewhere, stays the same object and is cleaned. */
#ifndef LIBCLOSUREX_CHANNELS_CHANNELS_H
#define LIBCLOSUREX_CHANNELS_CHANNELS_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* Before any of the program's code: what is open now came from outside, and is left alone. */
void cx_channels_note_outsiders(void);
/* In the origin. Empties the channels, so the program may go on only after cx_channels_renew().
 * With `keep_arrivals`, what reaches a bound socket between runs is left there for the next. */
void cx_channels_save(bool keep_arrivals);
/* In the origin: the next thing that could not be put back, in words for the user; or null. */
const char *cx_channels_next_complaint(void);
/* In the origin's child, frozen at a later snapshot: saves the channels as they are now, new ones
 * included. False if that would not be exact; the program can then go on as it is. */
bool cx_channels_carry(void);
/* Before the program goes on from a snapshot, in the process where it does. */
void cx_channels_renew(void);
/* In the origin's child, after renewing: lets a traced start-up use channels and make new ones. */
void cx_channels_allow_in_trace(void);
/* Makes a traced call if it is such a use. */
bool cx_channels_serve(const struct cx_call *call, long *result);
/* Whether this descriptor is a channel. */
bool cx_is_channel(int fd);

#pragma GCC visibility pop
#endif
