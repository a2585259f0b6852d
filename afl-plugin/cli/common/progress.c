// A progress line on standard error.
#include "afl-plugin/cli/common/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { TERMINAL_PERIOD_MS = 100, LOG_PERIOD_MS = 10000 };

static bool started, on_terminal, drawn;
static int64_t last_shown;

int64_t now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void progress_show(const char *what, size_t done, size_t total) {
  int64_t now = now_ms();
  if (!started) {
    started = true;
    on_terminal = isatty(STDERR_FILENO);
    last_shown = on_terminal ? 0 : now;
  }
  if (now - last_shown < (on_terminal ? TERMINAL_PERIOD_MS : LOG_PERIOD_MS)) return;
  last_shown = now;
  drawn = on_terminal;
  fprintf(stderr, on_terminal ? "\r%s: %zu/%zu\033[K" : "%s: %zu/%zu\n", what, done, total);
}

void progress_clear(void) {
  if (drawn) fputs("\r\033[K", stderr);
  drawn = false;
}
