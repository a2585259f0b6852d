// Does what the first byte of its input says, and tells if an earlier run left anything behind.
// Any other byte becomes the exit status. With $THREADS, a pool is started before the input is
// read.
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SPOILED = 200, MEGABYTE = 1 << 20 };

static volatile int runs;
static char *volatile block;

static void change_kernel_state(void) {
  signal(SIGUSR1, SIG_IGN);
  umask(0);
  chdir("/");
  close(2);
}

static void leak(void) {
  block = memset(malloc(200000), 1, 9000);
  block = memset(mmap(NULL, 8192, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 8192);
  for (int i = 0; i < 3; i++) open("/dev/null", O_RDONLY);
}

static void use_cpu(clock_t duration) {
  for (clock_t start = clock(); clock() - start < duration;)
    for (volatile int i = 0; i < 100000; i++) {
    }
}

static void limit_cpu(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_CPU, &limit);
  limit.rlim_cur = 1;
  setrlimit(RLIMIT_CPU, &limit);
}

static sem_t jobs, answers;
static _Thread_local int jobs_done;

static void *serve(void *unused) {
  for (;;) {
    if (sem_wait(&jobs) || jobs_done++) _exit(SPOILED);
    sem_post(&answers);
  }
}

static void *rest(void *unused) { return pause(), NULL; }

static void use_threads(int c) {
  if (c % 2 || c == 'l') sem_post(&jobs), sem_wait(&answers);
  if (c == 'l') pthread_create(&(pthread_t){0}, NULL, rest, NULL);
}

int main(void) {
  for (int i = 0; i < 3 && getenv("THREADS"); i++)
    pthread_create(&(pthread_t){0}, NULL, serve, NULL);
  int c = getchar();
  if (getenv("THREADS")) use_threads(c);
  if (runs++ || dup(0) != 3 || access(".", F_OK) || write(2, "", 0)) return SPOILED;
  block = memset(malloc(c % 8 ? 100 : 300000), c, 100);
  switch (c) {
  case 'a': abort();
  case 'b': use_cpu(CLOCKS_PER_SEC / 20); break;
  case 'c': limit_cpu(), use_cpu(CLOCKS_PER_SEC / 20); break;
  case 'e':
    for (;;) block = memset(malloc(MEGABYTE), 1, MEGABYTE);
  case 'h':
    for (;;) free(block), block = malloc(runs++ & 255);
  case 'k': change_kernel_state(); break;
  case 'l': leak(); break;
  case 'p': pause(); break;
  case 'r': setsid(); break;
  }
  return c;
}
