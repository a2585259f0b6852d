// One connection to a daemon on this machine.
#include "afl-plugin/cli/send/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "afl-plugin/cli/common/alloc.h"

enum { CONNECT_SECONDS = 5 };

void link_close(struct link *link) {
  int error = errno;
  if (link->fd >= 0) close(link->fd);
  link->fd = -1;
  errno = error;
}

static bool try_address(struct link *link, int type, const void *address, socklen_t size) {
  int family = ((const struct sockaddr *)address)->sa_family;
  *link = (struct link){socket(family, type | SOCK_CLOEXEC, 0), type == SOCK_DGRAM};
  setsockopt(link->fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){CONNECT_SECONDS, 0},
             sizeof(struct timeval));
  setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  // Without a name of its own it could get no reply.
  if (family == AF_UNIX && type == SOCK_DGRAM) (void)!bind(link->fd, address, sizeof(sa_family_t));
  if (connect(link->fd, address, size) != 0) link_close(link);
  return link->fd >= 0;
}

static bool open_unix(struct link *link, const char *path) {
  static const int types[] = {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM};
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  memcpy(address.sun_path, path, strlen(path) + 1);
  if (*path == '@') address.sun_path[0] = '\0';
  socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (try_address(link, types[i], &address, size)) return true;
  if (errno == EPROTOTYPE) errno = ECONNREFUSED;
  return false;
}

// Connecting a UDP socket always succeeds, and a datagram sent to find out would be a message.
static bool is_in_udp_table(const char *path, unsigned port) {
  FILE *table = fopen(path, "re");
  char line[512];
  bool found = false;
  while (table && !found && fgets(line, sizeof line, table)) {
    const char *address = strchr(line, ':'), *colon = address ? strchr(address + 1, ':') : NULL;
    found = colon && strtoul(colon + 1, NULL, 16) == port;
  }
  if (table) fclose(table);
  return found;
}

bool link_open(struct link *link, const struct connect_address *address) {
  if (address->kind == CONNECT_UNIX) return open_unix(link, address->path);
  uint16_t port = htons((uint16_t)address->port);
  struct sockaddr_in four = {AF_INET, port, {htonl(INADDR_LOOPBACK)}, {0}};
  struct sockaddr_in6 six = {
      .sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = in6addr_loopback};
  if (address->kind == CONNECT_UDP && is_in_udp_table("/proc/net/udp", address->port))
    return try_address(link, SOCK_DGRAM, &four, sizeof four);
  if (address->kind == CONNECT_UDP && is_in_udp_table("/proc/net/udp6", address->port))
    return try_address(link, SOCK_DGRAM, &six, sizeof six);
  link->fd = -1;
  errno = ECONNREFUSED;
  if (address->kind == CONNECT_UDP) return false;
  if (try_address(link, SOCK_STREAM, &four, sizeof four)) return true;
  int error = errno;
  bool is_open = try_address(link, SOCK_STREAM, &six, sizeof six);
  errno = error;
  return is_open;
}

bool is_listening(const struct connect_address *address) {
  struct link link;
  bool is_open = link_open(&link, address);
  link_close(&link);
  return is_open || errno == EINPROGRESS || errno == EAGAIN; // its queue is full
}
