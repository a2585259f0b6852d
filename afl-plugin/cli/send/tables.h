// Who listens, by the kernel's tables in /proc/net. To connect and find out could crash a daemon.
#ifndef CLOSUREX_SEND_TABLES_H
#define CLOSUREX_SEND_TABLES_H

#include "afl-plugin/common/connect.h"

// AF_INET if something listens on the port of 127.0.0.1; else AF_INET6 for ::1; else AF_UNSPEC.
int loopback_family(const struct connect_address *address);
// How many NULs follow the name of the abstract socket that listens as "@NAME"; -1 if none does.
int abstract_padding(const char *name);

#endif
