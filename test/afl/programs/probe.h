// What every test target does with an input: checks that its state is fresh, notes the run in the
// file $JOURNAL, and acts on the first byte.

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((weak)) int preloaded_calls(void);

static volatile int runs, sink;
static void *volatile block;

static void note(const char *kind, const void *text, size_t size) {
  int journal = getenv("JOURNAL") ? open(getenv("JOURNAL"), O_WRONLY | O_APPEND) : -1;
  if (journal < 0) return;
  char line[256];
  int length = snprintf(line, sizeof line, "%s %d %.*s\n", kind, getpid(),
                        size < 200 ? (int)size : 200, (const char *)text);
  sink = write(journal, line, length);
  close(journal);
}

static void leave(int signal) {
  note("signal", "", 0);
  _exit(0);
}

static void leak(void) {
  for (int i = 0; i < 20; i++) block = malloc(64);
  block = NULL;
}

static void probe(const uint8_t *data, size_t size) {
  if (size == 0 || data[0] == '#') return; // The warm-up calls of the drivers.
  note("run", data, size);
  if (runs++ || (preloaded_calls && preloaded_calls() != 1)) {
    note("stale", data, size);
    abort();
  }
  switch (data[0]) {
  case 'a': sink = 1; break;
  case 'b': sink = 2; break;
  case 'c': abort();
  case 'e': exit(42);
  case 'f': _exit(3);
  case 'h':
    for (;;) pause();
  case 'l': leak(); break;
  case 'm':
    if (!(block = malloc(1 << 30))) abort();
    break;
  case 'o':
    block = malloc(32);
    sink = ((char *)block)[40];
    break;
  case 'p':
    if (preloaded_calls) abort();
    break;
  case 'r': sink = data[size]; break;
  case 't':
    signal(SIGTERM, leave);
    for (;;) pause();
  case 'v': *(volatile int *)block = 0; break;
  case 'x':
    if (size > 2 && memchr(data, '!', size)) abort();
    break;
  }
}
