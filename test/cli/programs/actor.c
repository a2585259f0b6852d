// Does what its input's first word says. The variables that are kept leak from run to run.
#include <closurex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

CLOSUREX_KEEP static volatile int loaded, armed;
static volatile int runs;
volatile char ledger[3 * 4096];
static char input[256];

static int is(const char *word) { return strncmp(input, word, strlen(word)) == 0; }

static int recurse(int depth) {
  volatile char frame[64] = {(char)depth};
  return recurse(depth + 1) + frame[0];
}

static void print_megabytes(void) {
  static char line[4096];
  memset(line, 'x', sizeof line);
  for (int i = 0; i < 600; i++) fwrite(line, 1, sizeof line, stdout);
}

static void leak(void) {
  if (is("load")) loaded = 1;
  if (is("arm")) armed = loaded;
  if (is("fire stdout")) printf("armed: %d\n", armed);
  if (is("fire stderr")) fprintf(stderr, "armed: %d\n", armed);
  if (is("fire coverage") && armed) runs++;
  if (is("fire crash") && armed) abort();
  if (is("fire hang") && armed) pause();
  if (is("fire late")) print_megabytes(), printf("%d", armed);
}

static void vary(void) {
  struct timespec now;
  if (is("pid")) printf("%d\n", getpid());
  if (is("address")) printf("%p\n", (void *)&now);
  if (is("layout")) printf("%p %p %p %p\n", (void *)input, malloc(1), malloc(1 << 20), stdout);
  if (is("clock")) clock_gettime(CLOCK_REALTIME, &now), printf("%ld\n", now.tv_nsec);
  if (is("log")) fputs(input, fopen("log", "a"));
  FILE *note = is("write") ? fopen("note", "w") : is("read") ? fopen("note", "r") : NULL;
  if (note && is("write")) fputs(input, note);
  if (note && is("read")) puts(fgets(input, sizeof input, note));
}

static void end_badly(void) {
  if (is("exit")) exit(3);
  if (is("abort")) abort();
  if (is("recurse")) recurse(0);
  if (is("overrun")) ((volatile char *)malloc(8))[strlen(input) + 8] = 1;
  if (is("hang")) fclose(fopen("hanging", "w")), pause();
  if (is("flood"))
    for (;;) print_megabytes();
#ifdef UNRESTORABLE
  mlockall(MCL_FUTURE);
#endif
}

int main(int argc, char **argv) {
  FILE *file = argc > 1 ? fopen(argv[argc - 1], "r") : stdin;
  if (!file) return 1;
  fread(input, 1, sizeof input - 1, file);
  ledger[0] = ledger[4096] = ledger[8192] = 1;
  printf("%s, run %d of %s: %s\n", argv[0], ++runs, argv[argc - 1], input);
#ifdef DAMAGED
  if (is("damage")) puts("damaged");
#endif
  if (is("nap")) usleep(20000);
  if (is("huge")) print_megabytes();
  leak();
  vary();
  end_badly();
  return 0;
}
