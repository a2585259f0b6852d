// libFuzzer harnesses with the habits of real ones. The environment's HABIT names one.

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { TABLE_SIZE = 4096, REAL_INPUT = 8, WORKERS = 4 };

static void (*habit)(const uint8_t *data, size_t size);
static volatile uint32_t sink;
static sem_t jobs, results;

static void look_up(const uint8_t *data, size_t size) {
  static uint32_t *table;
  if (!table) {
    table = calloc(TABLE_SIZE, sizeof *table);
    for (uint32_t i = 0, x = 1; i < 10000000; i++) table[i % TABLE_SIZE] ^= x = x * 1664525 + 1;
  }
  if (size) sink = table[data[0]];
}

// The call that AFL++ 4's driver makes before its loop has four bytes, and so sets nothing up.
static void look_up_if_real(const uint8_t *data, size_t size) {
  if (size >= REAL_INPUT) look_up(data, size);
}

static void *work(void *unused) {
  while (sem_wait(&jobs) == 0) {
    sink++;
    sem_post(&results);
  }
  return unused;
}

static void use_pool(const uint8_t *data, size_t size) {
  static int workers;
  (void)data;
  if (size < REAL_INPUT) return;
  for (pthread_t thread; workers < WORKERS; workers++) pthread_create(&thread, NULL, work, NULL);
  sem_post(&jobs);
  sem_wait(&results);
}

static void *do_nothing(void *unused) { return unused; }

static void start_and_join(const uint8_t *data, size_t size) {
  pthread_t thread;
  (void)data, (void)size;
  if (pthread_create(&thread, NULL, do_nothing, NULL) == 0) pthread_join(thread, NULL);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  const char *name = getenv("HABIT");
  (void)argc, (void)argv;
  if (!name) exit(2);
  if (strcmp(name, "table-real-input") == 0) habit = look_up_if_real;
  if (strcmp(name, "table-any-input") == 0) habit = look_up;
  if (strcmp(name, "pool") == 0) habit = use_pool;
  if (strcmp(name, "thread-per-input") == 0) habit = start_and_join;
  if (!habit) exit(2);
  return sem_init(&jobs, 0, 0) | sem_init(&results, 0, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  habit(data, size);
  return 0;
}
