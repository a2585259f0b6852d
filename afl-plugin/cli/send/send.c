// `closurex send`: sends an input's messages to a real daemon on this machine, as a client would.
#include <getopt.h>
#include <poll.h>
#include <sys/socket.h>

#include "afl-plugin/cli/commands.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/common/protocol.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/send/link.h"

enum { STATUS_ALIVE = 0, STATUS_GONE = 1 };
enum { LONGEST_INPUT = 1 << 30, LONGEST_REPLY = 1 << 16 };
// In units of --wait: the most for one message's replies; what a dying daemon gets to be gone in.
enum { WAITS_FOR_REPLIES = 50, WAITS_FOR_DEATH = 10, DEFAULT_WAIT = 100, LONGEST_WAIT = 600000 };

static const char usage[] =
    "Usage: closurex send INPUT [OPTIONS]\n"
    "\n"
    "Sends an input's messages to a daemon that is running on this machine, prints the exchange,\n"
    "and says whether the daemon still listens afterwards. It connects only to loopback.\n"
    "\n"
    "  --connect ADDRESS   tcp:PORT, udp:PORT or unix:PATH (default: $CLOSUREX_CONNECT)\n"
    "  --messages FRAMING  how the input holds messages (default: $CLOSUREX_MESSAGES, or lines)\n"
    "  --wait MS           how long the daemon must be silent before the next message (default: "
    "100)\n"
    "\n"
    "Exit status: 0 the daemon still listens; 1 it no longer does; 2 failure.\n";

struct session {
  struct protocol protocol;
  int wait, current;
  struct link links[CONNECT_MOST_CONNECTIONS];
  int hang_ups; // by the daemon, before the input's end
};

static void parse_options(int argc, char **argv, struct session *session) {
  static const struct option known[] = {{"connect", required_argument, NULL, 'c'},
                                        {"messages", required_argument, NULL, 'm'},
                                        {"wait", required_argument, NULL, 'w'},
                                        {"help", no_argument, NULL, 'h'},
                                        {NULL, 0, NULL, 0}};
  const char *connect = NULL, *messages = NULL;
  for (int code = 0; (code = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
    switch (code) {
    case 'c': connect = optarg; break;
    case 'm': messages = optarg; break;
    case 'w': session->wait = (int)count_option("--wait", optarg, 1, LONGEST_WAIT); break;
    case 'h': fputs(usage, stdout); exit(0);
    default: fail_bad_option(code, argv);
    }
  }
  if (optind != argc - 1) fail("give one input; see 'closurex send --help'");
  session->protocol = read_protocol(connect, messages);
  if (!session->protocol.address_text)
    fail("no address; give --connect or set CLOSUREX_CONNECT, as in the campaign");
}

static void show(int index, char direction, const uint8_t *data, size_t size) {
  char text[4];
  if (index) printf("%d", index + 1);
  printf("%c ", direction);
  for (size_t i = 0; i < size; i++) fwrite(text, 1, connect_escape(data[i], text), stdout);
  putchar('\n');
  fflush(stdout);
}

static void receive(struct session *session, int index) {
  static uint8_t reply[LONGEST_REPLY];
  struct link *link = &session->links[index];
  ssize_t size = recv(link->fd, reply, sizeof reply, MSG_DONTWAIT);
  if (size > 0 || (size == 0 && link->is_datagram)) {
    show(index, '<', reply, (size_t)size);
  } else if (size == 0 || errno != EAGAIN) {
    link_close(link);
    session->hang_ups++;
  }
}

// Until the daemon has been silent for a while. With `writer`, only until that link has room.
static bool take_replies(struct session *session, const struct link *writer) {
  int64_t deadline = now_ms() + (int64_t)WAITS_FOR_REPLIES * session->wait;
  while (now_ms() < deadline) {
    struct pollfd waits[CONNECT_MOST_CONNECTIONS];
    for (int i = 0; i < CONNECT_MOST_CONNECTIONS; i++)
      waits[i] = (struct pollfd){session->links[i].fd,
                                 POLLIN | (writer == &session->links[i] ? POLLOUT : 0), 0};
    if (poll(waits, CONNECT_MOST_CONNECTIONS, session->wait) <= 0 && !writer) break;
    for (int i = 0; i < CONNECT_MOST_CONNECTIONS; i++)
      if (waits[i].revents & ~POLLOUT) receive(session, i);
    if (writer && (writer->fd < 0 || waits[writer - session->links].revents & POLLOUT)) return true;
  }
  return false;
}

static void send_message(struct session *session, const uint8_t *data, size_t size) {
  const struct link *link = &session->links[session->current];
  if (link->fd >= 0) show(session->current, '>', data, size);
  while (link->fd >= 0) {
    ssize_t sent = send(link->fd, data, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno == EMSGSIZE)
      notice("warning: that is too long for a datagram, and was not sent");
    if (sent == (ssize_t)size || (sent < 0 && errno != EAGAIN)) break;
    if (sent > 0) data += sent, size -= (size_t)sent;
    if (take_replies(session, link)) continue;
    notice("warning: the daemon has stopped reading, and that was not all sent");
    break;
  }
  if (link->fd >= 0) take_replies(session, NULL);
}

static void choose(struct session *session, int index) {
  session->current = index;
  if (session->links[index].fd < 0 && link_open(&session->links[index], &session->protocol.address))
    take_replies(session, NULL);
}

// Returns how many connections the daemon closed before the client did.
static int converse(struct session *session, const uint8_t *input, size_t size) {
  struct closurex_frame frame = {0};
  take_replies(session, NULL);
  while (closurex_find_frame(&session->protocol.framing, input, size, frame.end, &frame)) {
    int choice = connect_choice(input + frame.start, frame.end - frame.start);
    if (choice >= 0)
      choose(session, choice);
    else
      send_message(session, input + frame.start, frame.end - frame.start);
  }
  int hang_ups = session->hang_ups;
  for (struct link *link = session->links; link < session->links + CONNECT_MOST_CONNECTIONS; link++)
    if (link->fd >= 0 && !link->is_datagram && shutdown(link->fd, SHUT_WR) == 0)
      take_replies(session, NULL);
  return hang_ups;
}

// A sanitizer's report takes a while. The links stay open, or a late reply could raise SIGPIPE.
static bool survives(struct session *session) {
  int64_t deadline = now_ms() + (int64_t)WAITS_FOR_DEATH * session->wait;
  while (is_listening(&session->protocol.address)) {
    if (now_ms() >= deadline) return true;
    take_replies(session, NULL);
  }
  return false;
}

int send_main(int argc, char **argv) {
  struct session session = {.wait = DEFAULT_WAIT};
  parse_options(argc, argv, &session);
  const struct connect_address *address = &session.protocol.address;
  const char *name = session.protocol.address_text;
  size_t size = 0;
  char *input = read_file(argv[optind], LONGEST_INPUT, &size);
  if (!input)
    fail("cannot read the input %s: %s", argv[optind],
         errno == EINVAL ? "it must be a regular file" : strerror(errno));
  for (int i = 0; i < CONNECT_MOST_CONNECTIONS; i++) session.links[i].fd = -1;
  if (!link_open(&session.links[0], address))
    fail("cannot connect to %s on this machine: %s. Start the daemon first, without "
         "CLOSUREX_CONNECT, and have it listen on 127.0.0.1 or ::1.",
         name, strerror(errno));
  int hang_ups = converse(&session, (const uint8_t *)input, size);
  free(input);
  if (!survives(&session)) {
    print_line("The daemon no longer listens on %s.", name);
    return STATUS_GONE;
  }
  print_line("The daemon still listens on %s.%s", name,
             hang_ups
                 ? " It hung up first: if a child serves each client, see whether that crashed."
                 : "");
  return STATUS_ALIVE;
}
