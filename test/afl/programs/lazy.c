// A harness that builds two tables on first use, and prints how many inputs it has had before.
// It is a libFuzzer harness, or with -DLOOP=N one for __AFL_LOOP. That reads the file that is named
// or else standard input; with -DSTICKY through a stream that stays at its end.

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static char *tables[2];
static int earlier, is_spoilt;

static void work(long micros) { nanosleep(&(struct timespec){0, micros * 1000}, NULL); }

static void build(int which) {
  if (tables[which]) return;
  work(3000);
  tables[which] = calloc(256, 1);
}

static sem_t jobs, results;
static volatile int must_leave;

static void *serve(void *unused) {
  for (int served = 0; sem_wait(&jobs) == 0 && !must_leave; sem_post(&results))
    dprintf(STDOUT_FILENO, "job %d\n", served++);
  return unused;
}

// Starts the worker if there is none, and gives it a job or else ends it.
static void use_worker(int ends_it) {
  static pthread_t worker;
  if (!worker) pthread_create(&worker, NULL, serve, NULL);
  must_leave = ends_it;
  sem_post(&jobs);
  ends_it ? pthread_join(worker, NULL) : sem_wait(&results);
}

static void use_unbuilt(void) { tables[0][1]++; }

static void use_twice(void) { abort(); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0 || data[0] == '#') return 0; // The call that a driver makes before its loop.
  dprintf(STDOUT_FILENO, "%c after %d\n", data[0], earlier++);
  switch (data[0]) {
  case 'a':
    if (is_spoilt) abort();
    build(0);
    break;
  case 'b': build(1); break;
  case 'c':
    if (!tables[0] && fork() == 0) _exit(0);
    build(0);
    break;
  case 'e': use_worker(1); break;
  case 'p':
    build(0);
    is_spoilt = 1;
    break;
  case 's': work(3000); break;
  case 't':
    build(0);
    use_worker(0);
    break;
  case 'u': use_unbuilt(); break;
  case 'w':
    if (tables[0]) use_twice();
    break;
  }
  return 0;
}

#ifdef LOOP
int main(int argc, char **argv) {
  while (__AFL_LOOP(LOOP)) {
    uint8_t data[64];
#ifdef STICKY
    size_t size = fread(data, 1, sizeof data, stdin);
#else
    int fd = argc > 1 ? open(argv[1], O_RDONLY) : STDIN_FILENO;
    size_t size = read(fd, data, sizeof data);
    if (argc > 1) close(fd);
#endif
    LLVMFuzzerTestOneInput(data, size);
  }
}
#endif
