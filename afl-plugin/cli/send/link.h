// One connection to a daemon on this machine. Nothing here can reach any other.
#ifndef CLOSUREX_SEND_LINK_H
#define CLOSUREX_SEND_LINK_H

#include "afl-plugin/common/connect.h"

struct link {
  int fd; // -1 while it is closed
  bool is_datagram;
};

// To 127.0.0.1 or else ::1, or to any type of Unix socket. The cause of a failure is in errno.
bool link_open(struct link *link, const struct connect_address *address);
void link_close(struct link *link);
// Whether anything is bound to the address. The daemon does not notice the question.
bool is_listening(const struct connect_address *address);

#endif
