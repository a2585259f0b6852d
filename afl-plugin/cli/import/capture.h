// Reads a pcap or pcapng file, with libpcap.
#ifndef CLOSUREX_IMPORT_CAPTURE_H
#define CLOSUREX_IMPORT_CAPTURE_H

#include "afl-plugin/cli/import/conversations.h"

// Adds the file's TCP and UDP packets; with a `port` that is not 0, only those from it or to it.
// "-" is standard input. Warns of what it cannot read, and fails if that is everything.
void read_capture(const char *path, unsigned port, struct conversations *all);

#endif
