// Takes a captured frame apart. Checksums are ignored: a sender's own capture rarely has them.
#include "afl-plugin/cli/import/packet.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <pcap/dlt.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"

enum { NO_TYPE = -1, ETHERTYPE_OUTER_VLAN = 0x88a8, VLAN_SIZE = 4 };
enum { IPV4_SIZE = 20, IPV6_SIZE = 40, EXTENSION_SIZE = 8, TCP_SIZE = 20, UDP_SIZE = 8 };

static const struct link {
  int type, size, ether_type_at, address_at;
} links[] = {
    {DLT_EN10MB, 14, 12, 0},   {DLT_LINUX_SLL, 16, 14, 6}, {DLT_LINUX_SLL2, 20, 0, 12},
    {DLT_NULL, 4, NO_TYPE, 0}, {DLT_LOOP, 4, NO_TYPE, 0},  {DLT_RAW, 0, NO_TYPE, 0},
    {DLT_IPV4, 0, NO_TYPE, 0}, {DLT_IPV6, 0, NO_TYPE, 0},
};

static const struct link *find_link(int type) {
  for (size_t i = 0; i < COUNT_OF(links); i++)
    if (links[i].type == type) return &links[i];
  return NULL;
}

bool is_known_link_type(int type) { return find_link(type); }

static uint16_t short_at(const uint8_t *at) { return (uint16_t)(at[0] << 8 | at[1]); }

static uint32_t long_at(const uint8_t *at) {
  return (uint32_t)short_at(at) << 16 | short_at(at + 2);
}

// Takes a header off the front. NULL if it is not all there.
static const uint8_t *take(struct bytes *rest, size_t size) {
  if (size > rest->size || size > rest->sent) return NULL;
  *rest = (struct bytes){rest->data + size, rest->size - size, rest->sent - size};
  return rest->data - size;
}

// Drops a frame's padding. A length of 0 is left for the network card to fill in.
static void limit(struct bytes *rest, size_t length) {
  if (length) rest->sent = length;
  if (rest->size > rest->sent) rest->size = rest->sent;
}

static bool read_ipv4(struct packet *packet) {
  const uint8_t *header = packet->payload.data;
  size_t size = 4 * (header[0] & 15UL);
  limit(&packet->payload, short_at(header + 2));
  if (size < IPV4_SIZE || !take(&packet->payload, size)) return false;
  packet->id = short_at(header + 4);
  packet->offset = 8 * (short_at(header + 6) & 0x1fffUL);
  packet->has_more = header[6] & 0x20;
  packet->protocol = header[9];
  memcpy(packet->from.address, header + 12, 4);
  memcpy(packet->to.address, header + 16, 4);
  return true;
}

static bool skip_extensions(struct packet *packet) {
  for (;;) {
    int kind = packet->protocol;
    if (kind != IPPROTO_HOPOPTS && kind != IPPROTO_ROUTING && kind != IPPROTO_DSTOPTS &&
        kind != IPPROTO_FRAGMENT)
      return true;
    const uint8_t *header = take(&packet->payload, EXTENSION_SIZE);
    if (!header) return false;
    packet->protocol = header[0];
    if (kind == IPPROTO_FRAGMENT) {
      packet->offset = short_at(header + 2) & ~7UL;
      packet->has_more = header[3] & 1;
      packet->id = long_at(header + 4);
      return true;
    }
    if (!take(&packet->payload, EXTENSION_SIZE * header[1])) return false;
  }
}

static bool read_ipv6(struct packet *packet) {
  const uint8_t *header = take(&packet->payload, IPV6_SIZE);
  if (!header) return false;
  limit(&packet->payload, short_at(header + 4));
  packet->protocol = header[6];
  memcpy(packet->from.address, header + 8, 16);
  memcpy(packet->to.address, header + 24, 16);
  return skip_extensions(packet);
}

// A capture on every interface has eight bytes for an address, and junk in those that it does not
// fill.
static uint32_t hash_link(const struct link *link, uint32_t hash, const uint8_t *header,
                          size_t size) {
  if (link->address_at && header[link->address_at - 1] <= 8)
    size = link->address_at + header[link->address_at - 1];
  for (size_t i = 0; i < size; i++) hash = 257 * hash + header[i];
  return hash;
}

bool read_ip_packet(int link_type, uint32_t interface, struct bytes frame, struct packet *packet) {
  const struct link *link = find_link(link_type);
  const uint8_t *header = take(&frame, link->size);
  if (!header) return false;
  int type = link->ether_type_at == NO_TYPE ? ETHERTYPE_IP : short_at(header + link->ether_type_at);
  while (type == ETHERTYPE_VLAN || type == ETHERTYPE_OUTER_VLAN) {
    const uint8_t *tag = take(&frame, VLAN_SIZE);
    type = tag ? short_at(tag + 2) : NO_TYPE;
  }
  if ((type != ETHERTYPE_IP && type != ETHERTYPE_IPV6) || frame.size < IPV4_SIZE) return false;
  *packet = (struct packet){.payload = frame};
  packet->link = hash_link(link, interface, header, frame.data - header);
  int version = frame.data[0] >> 4;
  return version == 4 ? read_ipv4(packet) : version == 6 && read_ipv6(packet);
}

bool read_transport(struct packet *packet) {
  if (!skip_extensions(packet)) return false;
  bool is_tcp = packet->protocol == IPPROTO_TCP;
  const uint8_t *header = take(&packet->payload, is_tcp ? TCP_SIZE : UDP_SIZE);
  if (!header || (!is_tcp && packet->protocol != IPPROTO_UDP)) return false;
  packet->from.port = short_at(header);
  packet->to.port = short_at(header + 2);
  if (!is_tcp) return true;
  packet->sequence = long_at(header + 4);
  packet->acknowledged = long_at(header + 8);
  packet->flags = header[13];
  size_t size = 4 * (size_t)(header[12] >> 4);
  return size >= TCP_SIZE && take(&packet->payload, size - TCP_SIZE);
}
