/* See harness.h. As under libFuzzer, a few mutations build on one another, and each is run. */
#include "afl-plugin/mutator/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
  DEEPEST = 5,
  CROSS_OVER_ODDS = 4,
  USUAL_ROOM = 4096, /* libFuzzer's; some mutators fill all the room that they are given */
  PAUSE_FACTOR = 10, /* so that failures take a tenth of the time at most */
};

static int64_t now_micros(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static size_t smaller(size_t one, size_t other) { return one < other ? one : other; }

static void write_in_campaign(const char *name, int flags, struct span bytes) {
  char *path = path_in_campaign(name);
  int fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600) : -1;
  if (fd >= 0 && write(fd, bytes.bytes, bytes.size) < 0) perror(path);
  if (fd >= 0) close(fd);
  free(path);
}

static void report(int status, const struct buffer *input) {
  char ending[64], line[512];
  if (!WIFSIGNALED(status))
    snprintf(ending, sizeof ending, "exited with status %d", WEXITSTATUS(status));
  else if (WTERMSIG(status) == SIGKILL)
    snprintf(ending, sizeof ending, "did not answer in time");
  else
    snprintf(ending, sizeof ending, "crashed (%s)", strsignal(WTERMSIG(status)));
  snprintf(line, sizeof line,
           "closurex: the harness's own mutator %s %s. Fuzzing goes on with other mutations while "
           "it is started again; this is said only once.\n",
           ending,
           input ? "on the input that is saved beside this log as closurex_mutator_input"
                 : "before the harness had reached __AFL_INIT() or its loop");
  fputs(line, stderr);
  write_in_campaign("closurex.log", O_APPEND, (struct span){(uint8_t *)line, strlen(line)});
  if (input) write_in_campaign("closurex_mutator_input", O_TRUNC, buffer_span(input));
}

/* `input` is NULL if it failed to start. */
static bool fail(struct harness *harness, int64_t since, const struct buffer *input) {
  int status = process_stop(&harness->process);
  int64_t now = now_micros();
  harness->resumes = now + PAUSE_FACTOR * (now - since + harness->start_cost);
  if (!harness->has_failed) report(status, input);
  harness->has_failed = true;
  harness->depth = 0;
  return false;
}

static bool is_ready(struct harness *harness) {
  if (!harness->was_sought) harness->exists = process_find(&harness->process);
  harness->was_sought = true;
  if (!harness->exists || harness->process.pid) return harness->exists;
  int64_t start = now_micros();
  struct mutator_message hello;
  if (start < harness->resumes) return false;
  if (!process_start(&harness->process) ||
      !process_receive(&harness->process, &hello, &harness->result))
    return fail(harness, start, NULL);
  harness->abilities = hello.seed;
  harness->start_cost = now_micros() - start;
  return true;
}

/* LLVMFuzzerMutate. Harnesses rely on a result that is not empty. */
static void mutate_for_harness(struct buffer *bytes, size_t most, struct span donor,
                               struct mutation *mutation) {
  do mutate_bytes(bytes, donor, &mutation->dictionary, &mutation->random);
  while (!bytes->size);
  bytes->size = smaller(bytes->size, most);
}

static bool converse(struct harness *harness, struct mutation *mutation,
                     struct mutator_message message, struct span other) {
  const struct harness_process *process = &harness->process;
  struct span given = buffer_span(&harness->given), none = {0};
  bool is_alive =
      process_send(process, message, given, message.kind == MUTATOR_CROSS_OVER ? other : none);
  while (is_alive && process_receive(process, &message, &harness->result)) {
    if (message.kind != MUTATOR_BUILT_IN) return message.kind == MUTATOR_RESULT;
    mutate_for_harness(&harness->result, message.most, other, mutation);
    is_alive = process_send(process, (struct mutator_message){.kind = MUTATOR_RESULT},
                            buffer_span(&harness->result), none);
  }
  return false;
}

bool harness_mutate(struct harness *harness, struct mutation *mutation, struct span entry,
                    struct span other, size_t most) {
  if (!is_ready(harness)) return false;
  bool crosses = harness->abilities & 1U << MUTATOR_CROSS_OVER && other.size &&
                 one_in(&mutation->random, CROSS_OVER_ODDS);
  if (!crosses && !(harness->abilities & 1U << MUTATOR_MUTATE)) return false;
  most = smaller(smaller(most, MUTATOR_CAPACITY), USUAL_ROOM + entry.size + other.size);
  buffer_set(&harness->given, harness->depth ? buffer_span(&harness->result) : entry);
  harness->given.size = smaller(harness->given.size, most);
  other = other.size ? (struct span){other.bytes, smaller(other.size, most)} : entry;
  struct mutator_message request = {crosses ? MUTATOR_CROSS_OVER : MUTATOR_MUTATE,
                                    (uint32_t)random_below(&mutation->random, UINT32_MAX),
                                    .most = (uint32_t)most};
  int64_t start = now_micros();
  if (!converse(harness, mutation, request, other)) return fail(harness, start, &harness->given);
  harness->result.size = smaller(harness->result.size, most);
  harness->depth = harness->result.size ? (harness->depth + 1) % DEEPEST : 0;
  return harness->result.size > 0;
}

void harness_free(struct harness *harness) {
  process_stop(&harness->process);
  free(harness->process.notes.bytes);
  free(harness->given.bytes);
  free(harness->result.bytes);
}
