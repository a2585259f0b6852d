/* Fuzzes an epoll server without changing it. The linker sends the server's calls of bind and
 * epoll_wait here (-Wl,--wrap). Whenever the server has nothing left to do, the harness plays the
 * client's next move, so there is no thread, no waiting and no race. */
#include <arpa/inet.h>
#include <closurex.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <sys/epoll.h>

int real_bind(int, const struct sockaddr *, socklen_t) __asm__("__real_bind");
int wrap_bind(int, const struct sockaddr *, socklen_t) __asm__("__wrap_bind");
int real_epoll_wait(int, struct epoll_event *, int, int) __asm__("__real_epoll_wait");
int wrap_epoll_wait(int, struct epoll_event *, int, int) __asm__("__wrap_epoll_wait");

static struct sockaddr_in server = {.sin_family = AF_INET};
static int client = -1;

/* Any free port on loopback, whatever the server asks for: instances can then run side by side. */
int wrap_bind(int listener, const struct sockaddr *address, socklen_t size) {
  if (address->sa_family != AF_INET) abort();
  server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (real_bind(listener, (struct sockaddr *)&server, sizeof server) < 0) return -1;
  return getsockname(listener, (struct sockaddr *)&server, &size);
}

/* Closing with a reset leaves nothing in TIME_WAIT, where a campaign would use up all ports. */
static void connect_client(void) {
  static const struct linger reset_on_close = {.l_onoff = 1};
  static const int on = 1;
  if (client >= 0) close(client);
  client = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(client, SOL_SOCKET, SO_LINGER, &reset_on_close, sizeof reset_on_close);
  setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (connect(client, (struct sockaddr *)&server, sizeof server) < 0) abort();
}

/* Shows the server's replies. Returns false if there is no connection, or no longer. */
static bool take_replies(void) {
  char reply[4096];
  ssize_t size;
  while ((size = recv(client, reply, sizeof reply, MSG_DONTWAIT)) > 0)
    (void)fwrite(reply, 1, (size_t)size, stdout);
  return size < 0 && errno == EAGAIN;
}

/* A long message goes in pieces that fit the socket's buffer. */
static void send_more(void) {
  static const uint8_t *data;
  static size_t left;
  while (!left)
    if (!closurex_next_message(&data, &left)) closurex_end_run(0);
  size_t piece = left < 4096 ? left : 4096;
  send(client, data, piece, MSG_NOSIGNAL);
  data += piece;
  left -= piece;
}

int wrap_epoll_wait(int poller, struct epoll_event *events, int room, int timeout) {
  if (client < 0) closurex_snapshot();
  int ready = real_epoll_wait(poller, events, room, 0);
  if (ready) return ready;
  if (take_replies())
    send_more();
  else
    connect_client();
  return real_epoll_wait(poller, events, room, timeout);
}
