/* A custom mutator that mutates nothing: it hands afl-fuzz the files of the folder BENCH_REPLAY
 * in turn, so that every build is timed on the same inputs, under the real fuzzer.
 *
 * If BENCH_SLICES is the number of a socket, afl-fuzz runs only when asked to: the mutator waits
 * between two runs for a length of time, lets afl-fuzz run for that long, and sends back what it
 * counted. Closing the socket ends the campaign. slices.py is the other end. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct input {
  uint8_t *data;
  size_t size;
};

struct replay {
  struct input *inputs;
  size_t count;
  size_t next;
  int socket; /* -1 if nobody hands out slices */
  int64_t slice_start, slice_length, slice_runs;
};

static void fail(const char *what) {
  fprintf(stderr, "replay: cannot read %s\n", what);
  exit(1);
}

static struct input read_input(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) fail(path);
  struct input input = {.size = ftell(file)};
  input.data = malloc(input.size);
  if (!input.data || fseek(file, 0, SEEK_SET) || fread(input.data, input.size, 1, file) != 1)
    fail(path);
  fclose(file);
  return input;
}

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The first report is of no runs, and says that the campaign is ready. */
static void keep_to_slice(struct replay *replay) {
  int64_t report[] = {replay->slice_runs++, nanoseconds() - replay->slice_start};
  if (report[1] < replay->slice_length) return;
  if (write(replay->socket, report, sizeof report) != sizeof report ||
      read(replay->socket, &replay->slice_length, sizeof(int64_t)) != sizeof(int64_t)) {
    replay->socket = -1;
    raise(SIGINT);
  }
  replay->slice_runs = 1;
  replay->slice_start = nanoseconds();
}

void *afl_custom_init(void *fuzzer, unsigned seed) {
  static struct replay replay;
  const char *folder = getenv("BENCH_REPLAY");
  char pattern[4096];
  glob_t found;
  (void)fuzzer, (void)seed;
  if (!folder) fail("the variable BENCH_REPLAY");
  snprintf(pattern, sizeof pattern, "%s/*", folder);
  if (glob(pattern, 0, NULL, &found)) fail(folder);
  replay.inputs = calloc(found.gl_pathc, sizeof *replay.inputs);
  for (; replay.inputs && replay.count < found.gl_pathc; replay.count++)
    replay.inputs[replay.count] = read_input(found.gl_pathv[replay.count]);
  if (!replay.count) fail(folder);
  globfree(&found);
  const char *socket = getenv("BENCH_SLICES");
  replay.socket = socket ? atoi(socket) : -1;
  if (socket && fcntl(replay.socket, F_SETFD, FD_CLOEXEC)) fail("the socket BENCH_SLICES");
  return &replay;
}

/* One stage lasts the whole campaign, so afl-fuzz never turns to another queue entry. */
uint32_t afl_custom_fuzz_count(void *context, const uint8_t *entry, size_t size) {
  (void)context, (void)entry, (void)size;
  return INT32_MAX;
}

size_t afl_custom_fuzz(void *context, uint8_t *entry, size_t size, uint8_t **result, uint8_t *other,
                       size_t other_size, size_t limit) {
  struct replay *replay = context;
  const struct input *input = &replay->inputs[replay->next++ % replay->count];
  (void)entry, (void)size, (void)other, (void)other_size, (void)limit;
  if (replay->socket >= 0) keep_to_slice(replay);
  *result = input->data;
  return input->size;
}

void afl_custom_deinit(void *context) { (void)context; }
