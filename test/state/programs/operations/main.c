// Decodes and applies lists of operations: before main from $BEFORE_MAIN, before the input is read
// from $BEFORE_INPUT (both in hex), and then from the input. With an argument, names them instead.
// With $ONLY_MEMORY it does and observes nothing else, so that runs can be sealed.
#include "operations.h"

struct step {
  uint16_t choice;
  uint8_t a, b, by_assembly;
} __attribute__((packed));

enum { MAX_STEPS = 64 };

int by_assembly;
static int only_memory;
static uint64_t digest;

void note(long value) {
  digest = (digest ^ (uint64_t)value) * 0x9e3779b97f4a7c15;
  digest ^= digest >> 29;
}

static const struct operation *choose(int choice) {
  const struct operation *lists[] = {memory_operations, kernel_operations, process_operations,
                                     surrounding_operations};
  for (int list = 0;; list = (list + 1) % (only_memory ? 1 : 4))
    for (const struct operation *operation = lists[list]; operation->name; operation++)
      if ((choice -= operation->weight * 16) < 0) return operation;
}

static int is_by_assembly(const struct step *step) { return step->by_assembly & !only_memory; }

static void apply(const struct step *step, enum moment now) {
  const struct operation *operation = choose(step->choice);
  by_assembly = is_by_assembly(step);
  if (operation->earliest <= now) operation->apply(step->a, step->b);
}

static void apply_variable(const char *name, enum moment now) {
  struct step step;
  for (const char *hex = getenv(name); hex && *hex; apply(&step, now))
    for (size_t i = 0; i < sizeof step; i++, hex += 2) sscanf(hex, "%2hhx", (char *)&step + i);
}

static uint64_t digest_after(void (*observe)(void)) {
  if (observe) observe();
  uint64_t result = digest;
  digest = 0;
  return result;
}

static void report(const char *when) {
  uint64_t results = digest_after(NULL), memory = digest_after(observe_memory);
  uint64_t kernel = only_memory ? 0 : digest_after(observe_kernel);
  if (!only_memory) observe_surroundings();
  uint64_t process = only_memory ? 0 : digest_after(observe_process);
  char line[128];
  write(1, line,
        sprintf(line, "%s: results %lx, memory %lx, kernel %lx, process %lx\n", when, results,
                memory, kernel, process));
}

__attribute__((constructor)) static void prepare(void) {
  only_memory = getenv("ONLY_MEMORY") != NULL;
  prepare_memory();
  prepare_kernel();
  prepare_fork_handler();
  apply_variable("BEFORE_MAIN", BEFORE_MAIN);
}

static int describe(void) {
  for (struct step step; fread(&step, sizeof step, 1, stdin);)
    printf("%s(%d, %d)%s ", choose(step.choice)->name, step.a, step.b,
           is_by_assembly(&step) ? "*" : "");
  return 0;
}

int main(int argc, char **argv) {
  struct step steps[MAX_STEPS];
  if (argc > 1) return describe();
  apply_variable("BEFORE_INPUT", BEFORE_INPUT);
  long count = read(0, steps, sizeof steps) / (long)sizeof *steps;
  report("found");
  for (long i = 0; i < count; i++) apply(&steps[i], AFTER_INPUT);
  report("left");
  return 0;
}
