/* The process in which a harness's own mutator runs. See common/own-mutator.h. */
#ifndef CLOSUREX_MUTATOR_HARNESS_PROCESS_H
#define CLOSUREX_MUTATOR_HARNESS_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "afl-plugin/common/own-mutator.h"
#include "afl-plugin/mutator/buffer.h"

/* Starts zeroed. */
struct harness_process {
  struct buffer notes; /* closurex_replay, in which the target has written how it was started */
  pid_t pid;           /* or 0 */
  int socket;
};

/* Reads the target's notes, and returns whether they tell of a mutator. */
bool process_find(struct harness_process *process);
bool process_start(struct harness_process *process);
/* Returns its wait status. */
int process_stop(struct harness_process *process);

/* Both fail if the process has ended, or is silent for too long. */
bool process_send(const struct harness_process *process, struct mutator_message message,
                  struct span first, struct span second);
bool process_receive(const struct harness_process *process, struct mutator_message *message,
                     struct buffer *bytes);

/* A new string: the path of a file in afl-fuzz's output folder. */
char *path_in_campaign(const char *name);

#endif
