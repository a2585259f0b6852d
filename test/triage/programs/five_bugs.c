// Five planted bugs, chosen by the input's first byte. The rest of the input varies how each is
// reached. Usage: five_bugs [INPUT [CONFIGURATION OUTPUT]]
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char text[4096];
static size_t size;
static char *volatile block;
static volatile int sink;

__attribute__((noinline)) static void overflow(void) {
  block = malloc(8);
  memcpy(block, text, 9 + size % 8);
}

__attribute__((noinline)) static void use_after_free(void) {
  block = malloc(64);
  free(block);
  sink = block[size % 64];
}

__attribute__((noinline)) static void null_pointer(void) { sink = block[size]; }

// The null pointer lies below a recursion of any depth, or of none.
__attribute__((noinline)) static void nest(size_t depth) {
  if (depth)
    nest(depth - 1);
  else
    null_pointer();
  sink++;
}

// The endless recursion goes through one helper, the other, or both.
static void value(size_t at);

__attribute__((noinline)) static void list(size_t at) {
  char name[2048];
  sink = snprintf(name, sizeof name, "%zu", at);
  value(at + 1);
  sink++;
}

__attribute__((noinline)) static void table(size_t at) {
  value(at + 1);
  sink++;
}

__attribute__((noinline)) static void value(size_t at) {
  if (sink == -1) return;
  if (text[1 + at % (size > 1 ? size - 1 : 1)] & 1)
    list(at);
  else
    table(at);
  sink++;
}

__attribute__((noinline)) static void failed_assertion(void) { assert(size == 0); }

static void configure_and_write(const char *configuration, const char *output) {
  FILE *in = fopen(configuration, "r");
  if (!in || fgetc(in) != 'y') perror(configuration), exit(3);
  FILE *out = fopen(output, "w");
  if (!out || fputs("written\n", out) < 0 || fclose(out) != 0) perror(output), exit(4);
}

int main(int argc, char **argv) {
  if (argc > 3) configure_and_write(argv[2], argv[3]);
  FILE *in = argc > 1 ? fopen(argv[1], "r") : stdin;
  if (!in) return 2;
  size = fread(text, 1, sizeof text, in);
  if (text[0] == 'H') overflow();
  if (text[0] == 'U') use_after_free();
  if (text[0] == 'N') nest(size % 3 ? size * 20 : 0);
  if (text[0] == 'R') value(0);
  if (text[0] == 'A') failed_assertion();
  return 0;
}
