// Persistent harnesses with the habits of real ones. The environment's HABIT names one.

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int ends[2];
static volatile int sink;

static void set_up(void) {
  for (int i = 0; i < 10000000; i++) sink = i;
}

static unsigned char first_byte(void) {
  unsigned char byte = 0;
  sink = (int)read(STDIN_FILENO, &byte, 1);
  return byte;
}

static void *stay_idle(void *unused) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&lock);
  while (pthread_cond_wait(&never, &lock) == 0) continue;
  return unused;
}

static void keep_idle_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, stay_idle, NULL);
  while (__AFL_LOOP(10000)) {
    char *volatile block = malloc(first_byte() + 1);
    free(block);
  }
}

static void *feed_daemon(void *unused) {
  while (__AFL_LOOP(10000)) {
    unsigned char byte = first_byte();
    if (write(ends[1], &byte, 1) != 1 || read(ends[1], &byte, 1) != 1) abort();
  }
  _exit(0);
  return unused;
}

static void serve_as_daemon(void) {
  pthread_t thread;
  unsigned char byte = 0;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) abort();
  pthread_create(&thread, NULL, feed_daemon, NULL);
  while (read(ends[0], &byte, 1) == 1 && write(ends[0], &byte, 1) == 1) continue;
}

static void stop_itself(void) {
  for (int i = 0; i < 10000; i++) {
    if (first_byte() > 127) sink = 1;
    raise(SIGSTOP);
  }
}

int main(void) {
  const char *habit = getenv("HABIT");
  if (!habit) return 2;
  set_up();
  if (strcmp(habit, "idle-thread") == 0) keep_idle_thread();
  if (strcmp(habit, "loop-in-thread") == 0) serve_as_daemon();
  if (strcmp(habit, "stops-itself") == 0) stop_itself();
  return 0;
}
