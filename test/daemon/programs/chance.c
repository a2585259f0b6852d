/* Prints what each way to get random bytes, read a clock or wait gives, one line a way. */
#include <closurex.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <time.h>

void print_from_library(void);

static unsigned long bits;

#define RANDOM(name, call) (bits = 0, (void)!(call), printf("random %s %lx\n", name, bits))
#define CLOCK(name, value) printf("clock %s %ld\n", name, (long)(value))
#define WAIT(name, call)                                                                           \
  do {                                                                                             \
    long before = millis(CLOCK_MONOTONIC);                                                         \
    call;                                                                                          \
    printf("wait %s %ld\n", name, millis(CLOCK_MONOTONIC) - before);                               \
  } while (0)

static long millis(clockid_t clock) {
  struct timespec now;
  return clock_gettime(clock, &now) < 0 ? -errno : now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void print_random(void) {
  int device = open("/dev/urandom", O_RDONLY);
  struct iovec halves[] = {{&bits, 3}, {(char *)&bits + 3, 5}};
  RANDOM("getrandom", getrandom(&bits, sizeof bits, 0));
  RANDOM("getentropy", getentropy(&bits, sizeof bits));
  RANDOM("syscall", syscall(SYS_getrandom, &bits, sizeof bits, 0));
  RANDOM("read", read(device, &bits, sizeof bits));
  RANDOM("dup", read(dup(device), &bits, sizeof bits));
  RANDOM("readv", readv(device, halves, 2));
  RANDOM("fread", fread(&bits, sizeof bits, 1, fopen("/dev/random", "r")));
#if __GLIBC_PREREQ(2, 36)
  RANDOM("arc4random", bits = arc4random());
  RANDOM("arc4random_uniform", bits = arc4random_uniform(1000000000));
#endif
}

static void print_clocks(void) {
  struct timeval day;
  struct timespec utc;
  CLOCK("time", time(NULL));
  CLOCK("gettimeofday", (gettimeofday(&day, NULL), day.tv_sec * 1000000 + day.tv_usec));
  CLOCK("timespec_get", (timespec_get(&utc, TIME_UTC), utc.tv_nsec));
#ifdef SYS_time
  CLOCK("syscall", syscall(SYS_time, NULL));
#else
  CLOCK("syscall", (syscall(SYS_gettimeofday, &day, NULL), day.tv_sec));
#endif
  CLOCK("monotonic", millis(CLOCK_MONOTONIC));
  CLOCK("cpu", clock());
  CLOCK("unknown", millis(12345));
}

static void print_waits(void) {
  struct timespec hour = {3600, 0};
  struct timespec deadline = {millis(CLOCK_REALTIME) / 1000 + 3601, 0};
  struct itimerspec timer = {{0, 0}, deadline};
  struct epoll_event event;
  int fd = timerfd_create(CLOCK_REALTIME, 0);
  timerfd_settime(fd, TFD_TIMER_ABSTIME, &timer, NULL);
  timerfd_gettime(fd, &timer);
  CLOCK("timer-hours", (timer.it_value.tv_sec + 600) / 3600);
  clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL);
  CLOCK("past-deadline", millis(CLOCK_REALTIME) - deadline.tv_sec * 1000);
  WAIT("sleep", sleep(3600));
  WAIT("usleep", usleep(3600000000U));
  WAIT("nanosleep", nanosleep(&hour, NULL));
  WAIT("poll", poll(NULL, 0, 3600000));
  WAIT("ppoll", ppoll(NULL, 0, &hour, NULL));
  WAIT("select", select(0, NULL, NULL, NULL, &(struct timeval){3600, 0}));
  WAIT("pselect", pselect(0, NULL, NULL, NULL, &hour, NULL));
  WAIT("epoll_wait", epoll_wait(epoll_create1(0), &event, 1, 2));
}

static void *read_forever(void *fd) { return (void *)read((int)(long)fd, &bits, 1); }

static void cancel_a_reader(void) {
  int ends[2];
  pthread_t thread;
  void *result;
  if (pipe(ends) < 0) abort();
  pthread_create(&thread, NULL, read_forever, (void *)(long)ends[0]);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  printf("other cancelled %d\n", result == PTHREAD_CANCELED);
}

int main(void) {
  const uint8_t *data;
  size_t size;
  RANDOM("start-up", getrandom(&bits, sizeof bits, 0));
  closurex_snapshot();
  while (closurex_next_message(&data, &size)) {
    void *volatile block = malloc(size * 100); /* makes a sanitizer map a new size class */
    free(block);
    if (data[0] == 'r') print_random();
    if (data[0] == 'c') print_clocks();
    if (data[0] == 'w') print_waits();
    if (data[0] == 'l') print_from_library();
    if (data[0] == 't') cancel_a_reader();
  }
  return 0;
}
