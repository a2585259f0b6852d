// libpcap reads a pcapng file only if its interfaces are all alike, and does not say which of them
// a packet came from. So it gets a stream in which they are, and the truth is kept here.
#ifndef CLOSUREX_IMPORT_INTERFACES_H
#define CLOSUREX_IMPORT_INTERFACES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// Starts as {0}, and stays so for a pcap file.
struct interfaces {
  int *link_types; // DLT_ values
  size_t count;
  uint32_t current; // of the packet that libpcap has just read
};

// Closing the result closes `file` and releases what `interfaces` holds.
FILE *with_interfaces_alike(FILE *file, struct interfaces *interfaces);

#endif
