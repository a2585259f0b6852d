// Never ends, in the way that the first byte of its standard input chooses.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int forever = 1, sink;

APART static void checksum(void) {
  for (int i = 0; i < 100000; i++) sink += i;
}

// These two spend nearly all their time in one helper.
APART static void scan_table(void) {
  while (forever) checksum();
}

APART static void scan_index(void) {
  while (forever) checksum();
}

APART static void wait_for_peer(void) {
  while (forever) pause();
}

APART static void *spin_in_thread(void *unused) {
  while (forever) sink++;
  return unused;
}

int main(void) {
  char kind = 0;
  pthread_t thread;
  if (read(0, &kind, 1) != 1) return 0;
  if (kind == 'T') scan_table();
  if (kind == 'I') scan_index();
  if (kind == 'W') wait_for_peer();
  if (kind == 'S' && !pthread_create(&thread, NULL, spin_in_thread, NULL))
    pthread_join(thread, NULL);
  if (kind == 'A') abort();
  return 0;
}
