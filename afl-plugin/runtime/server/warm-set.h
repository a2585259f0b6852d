/* A set of warm-up inputs. On disk it is a folder of files named 1, 2 and so on. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_WARM_SET_H
#define AFL_PLUGIN_RUNTIME_SERVER_WARM_SET_H

#include "afl-plugin/runtime/server/settings.h"

enum { MOST_WARM_UPS = 8 };

/* Starts zeroed. Lowering `count` forgets the latest. */
struct warm_set {
  unsigned count;
  size_t starts[MOST_WARM_UPS + 1];
  unsigned folders[MOST_WARM_UPS + 1]; /* the number under which the first N were saved */
  uint8_t bytes[LARGEST_SAMPLE];
};

static inline struct bytes warm_set_input(const struct warm_set *set, unsigned index) {
  return (struct bytes){set->bytes + set->starts[index],
                        set->starts[index + 1] - set->starts[index]};
}

bool warm_set_has_room(const struct warm_set *set, size_t size);
/* Reads the folder that CLOSUREX_WARM_UP names, by way of `room`. Ends the process if it cannot. */
void warm_set_load(struct warm_set *set, const struct settings *settings, struct sample *room);
/* Adds an input, and saves the set in a new folder beside the campaign. False if that fails. */
bool warm_set_grow(struct warm_set *set, const struct settings *settings, struct bytes input);
/* Takes that back, for a set that no run has started from. */
void warm_set_undo(struct warm_set *set, const struct settings *settings);
/* Appends where it is saved, relative to the output folder. */
void warm_set_append_folder(const struct warm_set *set, char *buffer, size_t size);

#endif
