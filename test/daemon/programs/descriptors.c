/* Opens one of each kind of descriptor before the snapshot, some with content. Each message is a
 * letter for what to do and a letter for the descriptor to do it to, and prints what it saw. */
#include <arpa/inet.h>
#include <closurex.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/un.h>

/* In the order of KINDS in test_descriptors.py. */
enum {
  EPOLL,
  INNER_EPOLL,
  COUNTER,
  COUNTER_COPY,
  SEMAPHORE,
  FAR_TIMER,
  EXPIRED_TIMER,
  SIGNALS,
  PIPE_OUT,
  PIPE_IN,
  ENDED_PIPE,
  STREAM_A,
  STREAM_B,
  HALF_CLOSED_A,
  HALF_CLOSED_B,
  DATAGRAM_A,
  DATAGRAM_B,
  TCP_CLIENT,
  TCP_ACCEPTED,
  TCP_WAITING,
  UNIX_CLIENT,
  UNIX_ACCEPTED,
  TCP_LISTENER,
  UNIX_LISTENER,
  UDP,
  ORPHAN_CLIENT,
  ORPHAN_ACCEPTED,
  ENDED_STREAM,
  BLANK,
  COUNT
};

static int held[COUNT];

static int is_ready(int fd, short events) {
  struct pollfd wanted = {fd, events, 0};
  return poll(&wanted, 1, 0) > 0;
}

static int connect_to(int server, int type) {
  struct sockaddr_storage address;
  socklen_t size = sizeof address;
  if (getsockname(server, (struct sockaddr *)&address, &size) < 0) return -1;
  int client = socket(address.ss_family, type, 0);
  return connect(client, (struct sockaddr *)&address, size) < 0 ? -1 : client;
}

static int bind_loopback(int type) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int fd = socket(AF_INET, type, 0);
  if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0) abort();
  return fd;
}

static void put(int fd, const char *text) {
  if (write(fd, text, strlen(text)) < 0) abort();
}

static int watch(int operation, int poller, int index, uint32_t events) {
  struct epoll_event event = {.events = events, .data.u64 = 0x100000000 + index};
  return epoll_ctl(held[poller], operation, held[index], &event);
}

static void open_counters(void) {
  static const struct itimerspec far = {{70, 0}, {5000, 0}}, past = {{0, 0}, {0, 1}};
  sigset_t signals;
  held[COUNTER] = eventfd(5, EFD_CLOEXEC);
  held[COUNTER_COPY] = dup(held[COUNTER]);
  held[SEMAPHORE] = eventfd(2, EFD_SEMAPHORE | EFD_NONBLOCK);
  held[FAR_TIMER] = timerfd_create(CLOCK_MONOTONIC, 0);
  held[EXPIRED_TIMER] = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK);
  timerfd_settime(held[FAR_TIMER], 0, &far, NULL);
  timerfd_settime(held[EXPIRED_TIMER], 0, &past, NULL);
  while (!is_ready(held[EXPIRED_TIMER], POLLIN)) continue;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  held[SIGNALS] = signalfd(-1, &signals, 0);
}

static void open_pairs(void) {
  int ended[2];
  if (pipe(&held[PIPE_OUT]) < 0 || pipe(ended) < 0) abort();
  put(held[PIPE_IN], "in the pipe");
  put(ended[1], "last words");
  close(ended[1]);
  held[ENDED_PIPE] = ended[0];
  socketpair(AF_UNIX, SOCK_STREAM, 0, &held[STREAM_A]);
  put(held[STREAM_A], "to b");
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, &held[HALF_CLOSED_A]);
  put(held[HALF_CLOSED_A], "bye");
  shutdown(held[HALF_CLOSED_A], SHUT_WR);
  socketpair(AF_UNIX, SOCK_DGRAM, 0, &held[DATAGRAM_A]);
  put(held[DATAGRAM_B], "one");
  put(held[DATAGRAM_B], "");
  put(held[DATAGRAM_B], "three");
}

static void open_servers(void) {
  static const int on = 1;
  struct sockaddr_un any_name = {.sun_family = AF_UNIX};
  held[TCP_LISTENER] = bind_loopback(SOCK_STREAM);
  setsockopt(held[TCP_LISTENER], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(held[TCP_LISTENER], SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  listen(held[TCP_LISTENER], 64);
  held[TCP_CLIENT] = connect_to(held[TCP_LISTENER], SOCK_STREAM);
  setsockopt(held[TCP_CLIENT], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  held[TCP_ACCEPTED] = accept(held[TCP_LISTENER], NULL, NULL);
  put(held[TCP_ACCEPTED], "greeting");
  held[TCP_WAITING] = connect_to(held[TCP_LISTENER], SOCK_STREAM);
  setsockopt(held[TCP_WAITING], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  put(held[TCP_WAITING], "early");
  held[UNIX_LISTENER] = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(held[UNIX_LISTENER], (struct sockaddr *)&any_name, sizeof(sa_family_t)) < 0) abort();
  listen(held[UNIX_LISTENER], 64);
  held[UNIX_CLIENT] = connect_to(held[UNIX_LISTENER], SOCK_STREAM);
  held[UNIX_ACCEPTED] = accept(held[UNIX_LISTENER], NULL, NULL);
  held[UDP] = bind_loopback(SOCK_DGRAM);
}

/* Sockets that have lost their listener, their peer or their sender, and one never used. */
static void open_remnants(void) {
  static const int on = 1;
  int ends[2], listener = bind_loopback(SOCK_STREAM), sender = connect_to(held[UDP], SOCK_DGRAM);
  listen(listener, 1);
  held[ORPHAN_CLIENT] = connect_to(listener, SOCK_STREAM);
  held[ORPHAN_ACCEPTED] = accept(listener, NULL, NULL);
  for (int index = ORPHAN_CLIENT; index <= ORPHAN_ACCEPTED; index++)
    setsockopt(held[index], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  put(held[ORPHAN_CLIENT], "orphan");
  put(sender, "queued");
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  put(ends[1], "farewell");
  held[ENDED_STREAM] = ends[0];
  held[BLANK] = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  close(ends[1]);
  close(sender);
  close(listener);
}

/* Leaves an edge and a shot that were used up, and one of each that were not. */
static void open_pollers(void) {
  struct epoll_event events[COUNT];
  held[EPOLL] = epoll_create1(0);
  held[INNER_EPOLL] = epoll_create1(EPOLL_CLOEXEC);
  watch(EPOLL_CTL_ADD, EPOLL, PIPE_OUT, EPOLLIN | EPOLLET);
  watch(EPOLL_CTL_ADD, EPOLL, COUNTER, EPOLLIN | EPOLLONESHOT);
  epoll_wait(held[EPOLL], events, COUNT, 0);
  watch(EPOLL_CTL_ADD, EPOLL, STREAM_B, EPOLLIN | EPOLLET);
  watch(EPOLL_CTL_ADD, EPOLL, SEMAPHORE, EPOLLIN | EPOLLONESHOT);
  watch(EPOLL_CTL_ADD, INNER_EPOLL, STREAM_A, EPOLLIN);
  const int level_triggered[] = {TCP_LISTENER, EXPIRED_TIMER, FAR_TIMER,  SIGNALS,
                                 UDP,          TCP_ACCEPTED,  INNER_EPOLL};
  for (size_t i = 0; i < sizeof level_triggered / sizeof(int); i++)
    watch(EPOLL_CTL_ADD, EPOLL, level_triggered[i], EPOLLIN);
}

static long show_content(int fd, int most) {
  unsigned char bytes[128];
  long size = is_ready(fd, POLLIN) ? read(fd, bytes, sizeof bytes) : -2;
  for (long i = 0; i < size && i < most; i++) printf("%02x", bytes[i]);
  return size;
}

static long show_events(int poller) {
  struct epoll_event events[COUNT];
  int count = epoll_wait(poller, events, COUNT, 0);
  for (int i = 0; i < count; i++) printf("%lx:%x ", (long)events[i].data.u64, events[i].events);
  return count;
}

static long show_settings(int fd) {
  struct itimerspec timer = {0};
  struct pollfd state = {fd, POLLIN | POLLOUT | POLLRDHUP, 0};
  int no_delay = 0, keep_alive = 0;
  socklen_t size = sizeof(int);
  timerfd_gettime(fd, &timer);
  getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &no_delay, &size);
  getsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &keep_alive, &size);
  poll(&state, 1, 0);
  printf("%d %x %x %ld %ld %d %d", fd, fcntl(fd, F_GETFL), fcntl(fd, F_GETFD),
         (timer.it_value.tv_sec + 500) / 1000, timer.it_interval.tv_sec, no_delay, keep_alive);
  return state.revents;
}

static long expire(int timer) {
  static const struct itimerspec at_once = {{0, 0}, {0, 1}};
  if (timerfd_settime(timer, 0, &at_once, NULL) < 0) return -1;
  while (!is_ready(timer, POLLIN)) continue;
  return 0;
}

static long act(int action, int index) {
  static const int on = 1;
  int fd = held[index];
  switch (action) {
  case 'r': return show_content(fd, index == SIGNALS ? 4 : 128);
  case 'w': return is_ready(fd, POLLOUT) ? write(fd, "\1\0\0\0\0\0\0", 8) : -2;
  case 'f': return show_settings(fd);
  case 'n': return fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) ^ O_NONBLOCK);
  case 'o': return setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  case 's': return shutdown(fd, SHUT_WR);
  case 'S': return shutdown(fd, SHUT_RDWR);
  case 'c': held[index] = -1; return close(fd);
  case 'e': return show_events(fd);
  case '+': return watch(EPOLL_CTL_ADD, EPOLL, index, EPOLLIN | EPOLLOUT);
  case 'm': return watch(EPOLL_CTL_MOD, EPOLL, index, EPOLLIN);
  case '-': return watch(EPOLL_CTL_DEL, EPOLL, index, 0);
  case 't': return expire(fd);
  case 'k': return write(connect_to(fd, index == UDP ? SOCK_DGRAM : SOCK_STREAM), "knock", 5);
  case 'a': return is_ready(fd, POLLIN) ? show_content(accept(fd, NULL, NULL), 128) : -3;
  case 'g': return raise(SIGUSR1);
  case 'X': abort();
  case 'H': pause(); return 0;
  case 'R': return setsid() < 0;
  default: return 0;
  }
}

int main(void) {
  const uint8_t *data;
  size_t size;
  signal(SIGPIPE, SIG_IGN);
  setvbuf(stdout, NULL, _IOLBF, 0);
  open_counters();
  open_pairs();
  open_servers();
  open_remnants();
  open_pollers();
  closurex_snapshot();
  while (closurex_next_message(&data, &size)) {
    printf("%.2s ", data);
    long result = act(data[0], (data[1] - 'a') % COUNT);
    printf(" = %ld %s\n", result, result == -1 ? strerror(errno) : "");
  }
  return 0;
}
