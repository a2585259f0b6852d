// One connection to a daemon on this machine.
#include "afl-plugin/cli/send/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/send/tables.h"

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

static socklen_t name_socket(struct sockaddr_un *address, const char *path) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  memcpy(address->sun_path, path, strlen(path) + 1);
  if (*path == '@') address->sun_path[0] = '\0';
  return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

static bool open_unix(struct link *link, const char *path) {
  static const int types[] = {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM};
  struct sockaddr_un address;
  socklen_t size = name_socket(&address, path);
  if (*path == '@') size += (socklen_t)MAX(abstract_padding(path), 0);
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    if (try_address(link, types[i], &address, size)) return true;
    if (errno != (*path == '@' ? ECONNREFUSED : EPROTOTYPE)) break;
  }
  return false;
}

bool link_open(struct link *link, const struct connect_address *address) {
  if (address->kind == CONNECT_UNIX) return open_unix(link, address->path);
  uint16_t port = htons((uint16_t)address->port);
  struct sockaddr_in four = {AF_INET, port, {htonl(INADDR_LOOPBACK)}, {0}};
  struct sockaddr_in6 six = {
      .sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = in6addr_loopback};
  int type = address->kind == CONNECT_UDP ? SOCK_DGRAM : SOCK_STREAM;
  int family = loopback_family(address);
  if (family == AF_INET) return try_address(link, type, &four, sizeof four);
  if (family == AF_INET6) return try_address(link, type, &six, sizeof six);
  link->fd = -1;
  errno = ECONNREFUSED;
  return false;
}

// A datagram socket that connects to a path disturbs nobody, whatever type is bound there.
bool is_listening(const struct connect_address *address) {
  if (address->kind != CONNECT_UNIX) return loopback_family(address) != AF_UNSPEC;
  if (*address->path == '@') return abstract_padding(address->path) >= 0;
  struct link link;
  struct sockaddr_un name;
  socklen_t size = name_socket(&name, address->path);
  bool is_bound = try_address(&link, SOCK_DGRAM, &name, size) || errno == EPROTOTYPE;
  link_close(&link);
  return is_bound;
}
