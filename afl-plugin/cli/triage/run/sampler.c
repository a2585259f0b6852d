// Finds where a traced run that is out of time loops.
#include "afl-plugin/cli/triage/run/sampler.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"

// On a loaded machine, a thread may need many ticks to get on at all.
enum { SAMPLES = 24, MOST_TICKS = 1000, FIELDS_BEFORE_USER_TIME = 11 };

// Whether a thread runs or waits for a CPU, and how many ticks of one it has used.
static bool is_runnable(pid_t pid, pid_t tid, long *used) {
  char *path = format("/proc/%d/task/%d/stat", pid, tid);
  char *line = read_file(path, 4096, NULL);
  char *at = line ? strrchr(line, ')') : NULL;
  bool runnable = at && starts_with(at, ") R");
  for (int i = 0; at && i <= FIELDS_BEFORE_USER_TIME; i++) at = strchr(at + 1, ' ');
  *used = at ? strtol(at, &at, 10) : 0;
  *used += at ? strtol(at, NULL, 10) : 0;
  free(line);
  free(path);
  return runnable;
}

// The first that is runnable, or else the main one.
static pid_t busy_thread(pid_t pid) {
  struct strings threads = {0};
  char *folder = format("/proc/%d/task", pid);
  pid_t busy = 0;
  list_folder(folder, &threads);
  for (size_t i = 0; i < threads.count && !busy; i++) {
    pid_t tid = (pid_t)strtol(file_name(threads.items[i]), NULL, 10);
    if (is_runnable(pid, tid, &(long){0})) busy = tid;
  }
  strings_free(&threads);
  free(folder);
  return busy ? busy : pid;
}

void aim_sampler(struct sampler *sampler, pid_t pid, pid_t tid) {
  *sampler = (struct sampler){.pid = pid, .tid = tid, .used = -1, .stacks = json_array()};
}

bool request_sample(struct sampler *sampler, pid_t pid) {
  if (!sampler->stacks) aim_sampler(sampler, pid, busy_thread(pid));
  if (json_array_size(sampler->stacks) >= SAMPLES || sampler->ticks++ >= MOST_TICKS) return false;
  long used = 0;
  bool starved = is_runnable(pid, sampler->tid, &used) && used == sampler->used;
  if (starved || sampler->awaited) return true;
  sampler->used = used;
  sampler->awaited = true;
  return tgkill(pid, sampler->tid, SIGSTOP) == 0;
}

static void keep_shared_calls(struct callers *fixed, const struct callers *now) {
  size_t shared = 0;
  while (shared < fixed->count && shared < now->count &&
         fixed->addresses[fixed->count - 1 - shared] == now->addresses[now->count - 1 - shared])
    shared++;
  memmove(fixed->addresses, fixed->addresses + fixed->count - shared, shared * sizeof(uintptr_t));
  fixed->count = shared;
}

bool take_sample(struct sampler *sampler, pid_t tid, int signal) {
  if (!sampler->stacks) return false;
  bool returned = signal == SIGTRAP && rewind_to_breakpoint(tid, sampler->breakpoint);
  if (!returned && (signal != SIGSTOP || tid != sampler->tid)) return false;
  clear_breakpoint(tid, sampler->breakpoint);
  if (tid != sampler->tid) return true;
  if (!returned) sampler->awaited = false;
  struct callers now;
  json_array_append_new(sampler->stacks, stack_of(sampler->pid, tid, &now));
  if (json_array_size(sampler->stacks) == 1) sampler->fixed = now;
  keep_shared_calls(&sampler->fixed, &now);
  struct position position = {0};
  get_position(tid, &position);
  bool can_wait = sampler->fixed.count > 0 && sampler->fixed.addresses[0] != position.code;
  sampler->breakpoint =
      can_wait ? set_breakpoint(tid, sampler->fixed.addresses[0]) : (struct breakpoint){0};
  return true;
}
