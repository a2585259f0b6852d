/* A stateful program for the prefix cache. A message's first letter says what to do, and each line
 * of output depends on all messages so far. */
#include <closurex.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

static unsigned long digest;
static unsigned char *blocks[8];
static int newest = -1; /* the descriptor that `r`, `w` and `c` use */
static int other_end = -1;
static int old_pair[2], old_counter, old_poller;

static void mix(long value) { digest = digest * 1000003 + (unsigned long)value; }
static void on_signal(int number) { mix(number); }

static void take(int fd) {
  long bytes = 0;
  mix(read(fd, &bytes, sizeof bytes));
  mix(bytes);
}

static void allocate(size_t size) {
  unsigned char **slot = &blocks[digest % 8];
  if (*slot) mix(**slot);
  free(*slot);
  *slot = memset(malloc(size), (int)digest, size);
}

static void open_pair(int is_pipe) {
  int ends[2];
  mix(is_pipe ? pipe2(ends, O_NONBLOCK)
              : socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
  newest = ends[0];
  other_end = ends[1];
}

static void act(const uint8_t *data, size_t size, const char *file) {
  struct epoll_event event = {.events = EPOLLIN | EPOLLET};
  switch (data[0]) {
  case 'm': allocate(size * 40); break;
  case 'M': allocate(300000); break;
  case 'o': mix(newest = open(file, O_RDONLY)); break;
  case 'p': open_pair(1); break;
  case 's': open_pair(0); break;
  case 'e': mix(newest = other_end = eventfd(1, EFD_NONBLOCK)); break;
  case 'r': take(newest); break;
  case 'w': mix(write(other_end, &digest, sizeof digest)); break;
  case 'c': mix(close(newest)), newest = -1; break;
  case 'W': mix(write(old_pair[0], data, size)), mix(eventfd_write(old_counter, size)); break;
  case 'R': take(old_pair[1]), take(old_counter); break;
  case 'A': mix(epoll_ctl(old_poller, EPOLL_CTL_ADD, old_counter, &event)); break;
  case 'P': mix(epoll_wait(old_poller, &event, 1, 0)); break;
  case 'u': mix(umask(digest & 077)); break;
  case 'h': signal(SIGUSR1, on_signal), raise(SIGUSR1); break;
  case 'f': fflush(stdout); break;
  case 'q': closurex_end_run(digest % 7);
  case 'X': fflush(stdout), abort();
  case 'H': printf("hanging\n"), fflush(stdout), pause(); break;
  default: break;
  }
}

int main(int argc, char **argv) {
  const uint8_t *data;
  size_t size;
  signal(SIGPIPE, SIG_IGN);
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, old_pair);
  old_counter = eventfd(0, EFD_NONBLOCK);
  old_poller = epoll_create1(0);
#ifndef FORK_BEFORE_MAIN
  closurex_snapshot();
#endif
  while (closurex_next_message(&data, &size)) {
    for (size_t i = 0; i < size; i++) mix(data[i]);
    /* Enough work that skipping a prefix pays. */
    for (volatile int spin = 0; spin < 6000; spin++) continue;
    act(data, size, argv[argc - 1]);
    printf("%lx\n", digest);
  }
  return 0;
}
