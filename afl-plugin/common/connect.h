/* The value of CLOSUREX_CONNECT, and the message that picks a connection, for the runtime and for
 * the CLI. It calls nothing, not even libc. */
#ifndef CLOSUREX_CONNECT_H
#define CLOSUREX_CONNECT_H

#include <stdbool.h>

#include "closurex.h"

#define CONNECT_HELP                                                                               \
  "tcp:PORT, udp:PORT or unix:PATH, with a port from 1 to 65535 or a path of 1 to 107 bytes"

/* Triage traces the client, which traces the daemon. This variable is then 1, or 2 to have the
 * client open each file that the daemon opens. The client hands a task over by sending itself a
 * signal with the task's id in si_errno: the one that was about to kill it, or the one that asks
 * for a task. */
#define CONNECT_INSPECTION "__CLOSUREX_INSPECTION"
#define CONNECT_ASK_FOR_TASK SIGWINCH

/* For verify. With this variable, the client writes the line to standard output and standard error
 * as each run begins. What comes before it is start-up's, which runs in place do not repeat. */
#define CONNECT_MARK_RUNS "__CLOSUREX_MARK_RUNS"
#define CONNECT_RUN_MARK "closurex: the client connects\n"

enum { CONNECT_MOST_CONNECTIONS = 8, CONNECT_LONGEST_PATH = 107 };

struct connect_address {
  enum { CONNECT_TCP, CONNECT_UDP, CONNECT_UNIX } kind;
  unsigned port;
  const char *path; /* within the parsed text; a first '@' stands for the abstract namespace */
};

static inline bool connect_parse(struct connect_address *address, const char *text) {
  const char *udp = closurex_after(text, "udp:"), *port = udp ? udp : closurex_after(text, "tcp:");
  *address = (struct connect_address){udp ? CONNECT_UDP : CONNECT_TCP, 0, NULL};
  if (port) {
    for (; *port >= '0' && *port <= '9' && address->port <= UINT16_MAX; port++)
      address->port = 10 * address->port + (unsigned)(*port - '0');
    return !*port && address->port && address->port <= UINT16_MAX;
  }
  *address = (struct connect_address){CONNECT_UNIX, 0, closurex_after(text, "unix:")};
  size_t length = 0;
  while (address->path && address->path[length]) length++;
  return length && length <= CONNECT_LONGEST_PATH;
}

/* A message that begins with "@connection N" is not sent: those after it go over connection N.
 * Returns N - 1, or -1 for any other message. */
static inline int connect_choice(const uint8_t *message, size_t size) {
  static const char mark[] = "@connection ";
  size_t length = sizeof mark - 1;
  if (size <= length) return -1;
  for (size_t i = 0; i < length; i++)
    if (message[i] != (uint8_t)mark[i]) return -1;
  int choice = message[length] - '1';
  return choice >= 0 && choice < CONNECT_MOST_CONNECTIONS ? choice : -1;
}

/* Writes a byte as a transcript shows it, and returns how many of the four characters that took. */
static inline size_t connect_escape(uint8_t byte, char *text) {
  int letter = byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte == '\t' ? 't' : 0;
  if (byte >= ' ' && byte <= '~' && byte != '\\') {
    text[0] = (char)byte;
    return 1;
  }
  text[0] = '\\';
  text[1] = (char)(letter ? letter : byte == '\\' ? '\\' : 'x');
  if (text[1] != 'x') return 2;
  text[2] = "0123456789abcdef"[byte >> 4];
  text[3] = "0123456789abcdef"[byte & 15];
  return 4;
}

#endif
