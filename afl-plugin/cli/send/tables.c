// See tables.h.
#include "afl-plugin/cli/send/tables.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 512 };

// An address stands as one or four words of eight digits, each as it lies in memory.
static int family_reaching(const char *digits) {
  struct in6_addr address = {0};
  size_t count = strlen(digits) / 8;
  for (size_t i = 0; i < count; i++) {
    char word[9] = "";
    memcpy(word, digits + 8 * i, 8);
    address.s6_addr32[4 - count + i] = (uint32_t)strtoul(word, NULL, 16);
  }
  if (count > 1 && !IN6_IS_ADDR_V4MAPPED(&address))
    return IN6_IS_ADDR_UNSPECIFIED(&address) || IN6_IS_ADDR_LOOPBACK(&address) ? AF_INET6
                                                                               : AF_UNSPEC;
  uint32_t host = ntohl(address.s6_addr32[3]);
  return host == INADDR_ANY || host == INADDR_LOOPBACK ? AF_INET : AF_UNSPEC;
}

static int look_in(const char *path, const struct connect_address *address) {
  FILE *table = fopen(path, "re");
  char line[LONGEST_LINE], host[33], port[5], state[3];
  int family = AF_UNSPEC;
  while (table && family == AF_UNSPEC && fgets(line, sizeof line, table))
    if (sscanf(line, "%*s %32[0-9A-F]:%4s %*s %2s", host, port, state) == 3 &&
        strtoul(port, NULL, 16) == address->port &&
        (address->kind == CONNECT_UDP || strtoul(state, NULL, 16) == TCP_LISTEN))
      family = family_reaching(host);
  if (table) fclose(table);
  return family;
}

int loopback_family(const struct connect_address *address) {
  bool is_udp = address->kind == CONNECT_UDP;
  int family = look_in(is_udp ? "/proc/net/udp" : "/proc/net/tcp", address);
  if (family != AF_UNSPEC) return family;
  return look_in(is_udp ? "/proc/net/udp6" : "/proc/net/tcp6", address);
}

// The table shows each NUL as '@'. An accepted connection has its listener's name, but no flag.
int abstract_padding(const char *name) {
  FILE *table = fopen("/proc/net/unix", "re");
  char line[LONGEST_LINE], flags[9], type[5], path[CONNECT_LONGEST_PATH + 2];
  int padding = -1;
  while (table && padding < 0 && fgets(line, sizeof line, table)) {
    if (sscanf(line, "%*s %*s %*s %8s %4s %*s %*s %108[^\n]", flags, type, path) != 3) continue;
    const char *rest = closurex_after(path, name);
    if (rest && !rest[strspn(rest, "@")] &&
        (strtoul(flags, NULL, 16) || strtoul(type, NULL, 16) == SOCK_DGRAM))
      padding = (int)strlen(rest);
  }
  if (table) fclose(table);
  return padding;
}
