/* Channels: the pipes, sockets, epoll sets, eventfds, timerfds and signalfds that the program
 * opened before the origin was frozen.
 *
 * A fork shares their state, so no frozen process can hold it. The origin writes it down instead.
 * Each run then gets new objects in that state under the old numbers, which is right whatever the
 * last run did, however it ended, and costs less than finding out. Only a socket that owns an
 * address, or whose peer is elsewhere, stays the same object and is cleaned. */
#ifndef LIBCLOSUREX_DESCRIPTORS_CHANNELS_CHANNELS_H
#define LIBCLOSUREX_DESCRIPTORS_CHANNELS_CHANNELS_H

#include "libclosurex/base/os.h"

/* Before any of the program's code. */
void cx_channels_create(void);
/* In the origin. See cx_origin_freeze(). */
void cx_channels_save(bool keep_arrivals);
/* In the origin's child, frozen at a later snapshot: saves the channels as they are now, new ones
 * included. False if that would not be exact; the program can then go on as it is. */
bool cx_channels_carry(bool with_addresses);
/* Whether it is a socket that stays the same object, though under the fork server each run has its
 * own. A run that closed it could not have its address again. Only `with_addresses` allows any. */
bool cx_channel_must_really_close(int fd);
/* Whether the number still holds what cx_channels_renew() put there. */
bool cx_channel_is_as_renewed(int fd, ino_t inode);
bool cx_is_channel(int fd);
/* Whether only the program itself can change any of them. */
bool cx_channels_are_still(void);

#endif
