/* The CLOSUREX_* variables, and the rest of what the process was started with. */
#ifndef AFL_PLUGIN_RUNTIME_SETTINGS_H
#define AFL_PLUGIN_RUNTIME_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { EXIT_BAD_SETTING = 78 };

/* In the order of their names in settings.c. */
enum mode { MODE_AUTO, MODE_FORK, MODE_STRICT };
enum snapshot_choice { SNAPSHOT_AUTO, SNAPSHOT_LATE, SNAPSHOT_MAIN };

struct settings {
  char **arguments, **environment;
  bool fuzzing;
  enum mode mode;
  enum snapshot_choice snapshot;
  bool check;
  bool is_seeded;
  uint64_t seed;
  /* Copies, since the program may change its environment and its working folder. */
  char out_folder[1024]; /* afl-fuzz's, absolute; or empty */
  bool is_cmplog_server;
};

/* Ends the process with a message if a value is wrong. */
void settings_read(struct settings *settings, char **arguments, char **environment);
/* The value of an environment variable, or null. */
const char *settings_find(const struct settings *settings, const char *name);

#pragma GCC visibility pop
#endif
