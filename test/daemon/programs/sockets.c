/* `sockets ADDRESS WORD...`: a server that takes each byte it receives for an order, and prints
 * what each call on its sockets gives. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "words.h"

#define SHOW(call) show(#call, call)

static char way_to_wait = 'p', way_to_read = 'm';
static int listener, client = -1, set, idle_pipe[2], is_stream, has_started, room = 64, total;
static struct sockaddr_storage peer;
static socklen_t peer_size;

static long show(const char *what, long result) {
  char line[200];
  if (has_started)
    write(1, line, sprintf(line, "%.24s = %ld %d\n", what, result, result < 0 ? errno : 0));
  return result;
}

static void watch(int operation, int fd, unsigned events) {
  SHOW(epoll_ctl(set, operation, fd, &(struct epoll_event){events, {.fd = fd}}));
}

/* Returns the socket that is ready, or -1. */
static int await(int millis) {
  struct pollfd fds[] = {{listener, POLLIN}, {client, POLLIN | POLLRDHUP}, {idle_pipe[0], POLLIN}};
  struct epoll_event event = {.data.fd = -1};
  fd_set ready;
  if (way_to_wait == 'e') {
    SHOW(epoll_wait(set, &event, 1, millis));
    SHOW(event.events);
    return event.data.fd;
  }
  if (way_to_wait == 'd') return client < 0 ? listener : client;
  FD_ZERO(&ready);
  for (int i = 0; i < 3; i++)
    if (fds[i].fd >= 0) FD_SET(fds[i].fd, &ready);
  if (way_to_wait == 's')
    SHOW(select(16, &ready, NULL, NULL, millis ? NULL : &(struct timeval){0}));
  if (way_to_wait == 'p') SHOW(poll(fds, 3, millis));
  if (way_to_wait == 'P') SHOW(ppoll(fds, 3, &(struct timespec){millis ? 9 : 0}, &(sigset_t){0}));
  for (int i = 0; i < 2; i++)
    if (fds[i].fd >= 0 && SHOW(way_to_wait == 's' ? FD_ISSET(fds[i].fd, &ready) : fds[i].revents))
      return fds[i].fd;
  return -1;
}

static long receive(char *data, int flags) {
  _Alignas(struct cmsghdr) char control[64] = "";
  struct sockaddr_storage from;
  struct iovec pieces[] = {{data, 1}, {data + 1, room - 1}};
  struct msghdr header = {&from, sizeof from, pieces, 2, control, sizeof control};
  long size = way_to_read == 'r' && !flags   ? SHOW(read(client, data, room))
              : way_to_read == 'v' && !flags ? SHOW(readv(client, pieces, 2))
              : way_to_read == 'f'
                  ? SHOW(recvfrom(client, data, room, flags, (void *)&from, &header.msg_namelen))
                  : SHOW(recvmsg(client, &header, flags));
  SHOW(header.msg_namelen), SHOW(header.msg_controllen), SHOW(header.msg_flags);
  SHOW(*(long *)CMSG_DATA((struct cmsghdr *)control));
  if (!is_stream && header.msg_namelen < sizeof from) peer = from, peer_size = header.msg_namelen;
  return size;
}

static void hang_up(void) {
  if (is_stream) SHOW(close(client)), client = -1;
}

static void look(void) {
  struct pollfd all = {client, POLLIN | POLLOUT | POLLRDHUP};
  struct tcp_info info = {0};
  SHOW(poll(&all, 1, 0)), SHOW(all.revents);
  if (is_stream && peer.ss_family != AF_UNIX && !(all.revents & POLLHUP) && way_to_read == 'r' &&
      send(client, "i", 1, 0) == 1)
    getsockopt(client, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
  SHOW(info.tcpi_state);
}

static void show_names(void) {
  struct sockaddr_storage name = {0};
  socklen_t size = sizeof name;
  SHOW(getsockname(client, (void *)&name, &size)), SHOW(size), SHOW(*(long *)&name);
  size = sizeof name;
  if (is_stream && send(client, "n", 1, 0) == 1)
    SHOW(getpeername(client, (void *)&name, &size)), SHOW(size == peer_size);
}

static void obey(char order) {
  struct iovec pieces[] = {{"two ", 4}, {"pieces", 6}};
  struct msghdr header = {is_stream ? NULL : &peer, is_stream ? 0 : peer_size, pieces, 2};
  struct stat file;
  char data[64];
  int value = 0;
  if (strchr("pPsed", order)) way_to_wait = order;
  if (strchr("rvfm", order)) way_to_read = order;
  switch (order) {
  case '3': room = 3; break;
  case '9': room = 64; break;
  case '+': SHOW(++total); break;
  case 'w': SHOW(is_stream ? write(client, "one", 3) : 0); break;
  case 'W': SHOW(is_stream ? writev(client, pieces, 2) : 0); break;
  case 't': SHOW(sendto(client, "to", 2, 0, header.msg_name, header.msg_namelen)); break;
  case 'T': SHOW(sendmsg(client, &header, MSG_NOSIGNAL)); break;
  case 'k': receive(data, MSG_PEEK | MSG_DONTWAIT); break;
  case 'l': look(); break;
  case 'z': await(0); break;
  case 'a': show_names(); break;
  case 'o': close(SHOW(open("/etc/passwd", O_RDONLY))); break;
  case 'c': hang_up(); break;
  case 'x': SHOW(shutdown(is_stream ? client : -1, SHUT_WR)); break;
  case 'X': SHOW(shutdown(is_stream ? client : -1, SHUT_RDWR)); break;
  case 'E': watch(EPOLL_CTL_MOD, client, EPOLLIN | EPOLLRDHUP | EPOLLET); break;
  case 'O':
    watch(EPOLL_CTL_MOD, client,
          EPOLLIN | (peer.ss_family == AF_UNIX || !is_stream ? 0 : EPOLLOUT) | EPOLLET);
    break;
  case 'U': watch(EPOLL_CTL_MOD, client, EPOLLOUT | EPOLLET); break;
  case 'L': watch(EPOLL_CTL_MOD, client, EPOLLIN); break;
  case 'n': SHOW(fcntl(client, F_SETFL, SHOW(fcntl(client, F_GETFL)) | O_NONBLOCK)); break;
  case 'q': SHOW(ioctl(client, FIONREAD, &value)), SHOW(value); break;
  case 'F': SHOW(fstat(client, &file)), SHOW(file.st_mode), SHOW(fcntl(client, F_GETFD)); break;
  case 'K': SHOW(setsockopt(client, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof value)); break;
  case 'D': receive(data, MSG_TRUNC | MSG_DONTWAIT); break;
  case 'G':
    getsockopt(client, SOL_SOCKET, SO_KEEPALIVE, &value, &(socklen_t){4}), SHOW(value);
    break;
  /* The rest cannot be served from memory. */
  case 'B': SHOW(sendto(client, (void *)8, 2, 0, header.msg_name, header.msg_namelen)); break;
  case 'b': SHOW(kill(getpid(), 0)); break;
  case 'C': *(volatile int *)8 = 1; break;
  case 'Q': exit(5);
  case 'S': /* worth skipping */
    for (volatile int left = 1000000; left; left--) continue;
  }
}

static void open_listener(const char *address) {
  struct sockaddr_storage own = {atoi(address) ? has("six") ? AF_INET6 : AF_INET : AF_UNIX};
  ((struct sockaddr_in *)&own)->sin_port = htons(atoi(address));
  if (own.ss_family == AF_UNIX) strcpy(((struct sockaddr_un *)&own)->sun_path, address);
  is_stream = !has("datagrams");
  listener = socket(own.ss_family, is_stream ? SOCK_STREAM : SOCK_DGRAM, 0);
  if (has("source")) setsockopt(listener, IPPROTO_IP, IP_PKTINFO, &(int){1}, sizeof(int));
  if (bind(listener, (void *)&own,
           own.ss_family == AF_UNIX ? sizeof(struct sockaddr_un) : sizeof own))
    exit(3);
  listen(listener, 8);
  if (!is_stream) client = listener;
}

int main(int argc, char **argv) {
  char data[64];
  words = argv;
  signal(SIGPIPE, SIG_IGN);
  open_listener(argv[1]);
  pipe(idle_pipe);
  set = epoll_create1(0);
  watch(EPOLL_CTL_ADD, idle_pipe[0], EPOLLIN);
  watch(EPOLL_CTL_ADD, listener, EPOLLIN | (has("edges") ? EPOLLET : 0));
  if (has("edges")) way_to_wait = 'e';
  for (has_started = 1;;) {
    int ready = await(5000);
    if (is_stream && ready == listener) {
      peer_size = sizeof peer;
      client = SHOW(accept4(listener, (void *)&peer, &peer_size, SOCK_CLOEXEC));
      SHOW(peer_size), watch(EPOLL_CTL_ADD, client, EPOLLIN);
    } else if (ready >= 0) {
      long size = receive(data, 0);
      if (size < 0) way_to_wait = 'p';
      if (size == 0) look(), hang_up();
      for (long i = 0; i < size && client >= 0; i++) obey(data[i]);
    }
  }
}
