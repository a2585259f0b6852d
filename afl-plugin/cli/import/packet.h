// Takes a captured frame apart, down to a TCP segment or a UDP datagram.
#ifndef CLOSUREX_IMPORT_PACKET_H
#define CLOSUREX_IMPORT_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Borrowed. The capture may hold less than was sent.
struct bytes {
  const uint8_t *data;
  size_t size, sent;
};

// Has no padding, so memcmp() compares two.
struct endpoint {
  uint8_t address[16]; // an IPv4 address takes the first four
  uint16_t port;
};

struct packet {
  struct endpoint from, to;
  int protocol;
  uint32_t id;   // the IP header's, if it has one
  uint32_t link; // a hash of the interface and link header, to tell two sightings of it apart
  struct bytes payload;
  // Of an IP fragment:
  size_t offset;
  bool has_more;
  // Of a TCP segment:
  uint32_t sequence, acknowledged;
  uint8_t flags;
};

bool is_known_link_type(int type);
// Reads the link and IP headers. False if the frame holds no IP packet.
bool read_ip_packet(int link_type, uint32_t interface, struct bytes frame, struct packet *packet);
// Goes on with a whole IP packet. False if it is neither TCP nor UDP.
bool read_transport(struct packet *packet);

#endif
