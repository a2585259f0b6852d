/* The CLOSUREX_* variables, and the rest of what the process was started with. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_SETTINGS_H
#define AFL_PLUGIN_RUNTIME_SERVER_SETTINGS_H

#include "afl-plugin/runtime/fuzzer.h"

enum { EXIT_BAD_SETTING = 78 };

/* In the order of their names in settings.c. */
enum mode { MODE_AUTO, MODE_FORK, MODE_STRICT };
enum snapshot_choice { SNAPSHOT_AUTO, SNAPSHOT_LATE, SNAPSHOT_MAIN };

struct settings {
  enum mode mode;
  enum snapshot_choice snapshot;
  uint32_t disabled; /* a bit for each enum cx_optimisation */
  enum cx_outbound outbound;
  bool check, rolls_back;
  const char *warm_up; /* the folder of CLOSUREX_WARM_UP, or null */
  bool chooses_warm_up;
  bool is_seeded;
  uint64_t seed;
  struct fuzzer fuzzer;
};

/* Ends the process with a message if a value is wrong. */
void settings_read(struct settings *settings, char **arguments, char **environment);

/* The value of an environment variable, or null. */
static inline const char *settings_find(const struct settings *settings, const char *name) {
  return cx_variable(settings->fuzzer.environment, name);
}

#endif
