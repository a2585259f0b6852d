// Where this launcher stands: its rank in a cluster, and the cores that it fills.
#include "afl-plugin/cli/fuzz/place.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/machine.h"
#include "afl-plugin/cli/common/options.h"

enum { MOST_NUMBER = 999999, WATCH_US = 200000 };

static int number_from(const char *variable, int least, int otherwise) {
  const char *text = getenv(variable);
  return text && *text ? (int)count_option(variable, text, least, MOST_NUMBER) : otherwise;
}

// Adds `sign` times the ticks that each core has been idle.
static void add_idle_ticks(long ticks[CPU_SETSIZE], long sign) {
  char *text = read_file("/proc/stat", 4 << 20, NULL);
  // Each line is: cpuN USER NICE SYSTEM IDLE ...
  for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
    long core = strtol(at + strlen("\ncpu"), &at, 10);
    for (int skipped = 0; skipped < 3; skipped++) strtol(at, &at, 10);
    if (core >= 0 && core < CPU_SETSIZE) ticks[core] += sign * strtol(at, &at, 10);
  }
  free(text);
}

// From within their sandboxes, instances cannot see which cores others use, so the idlest go first.
static void choose_cores(struct place *place, cpu_set_t *left) {
  long idle[CPU_SETSIZE] = {0};
  if (place->jobs < CPU_COUNT(left)) {
    add_idle_ticks(idle, -1);
    usleep(WATCH_US);
    add_idle_ticks(idle, 1);
  }
  for (int job = 0; job < place->jobs; job++) {
    int best = ANY_CORE;
    for (int core = 0; core < CPU_SETSIZE; core++)
      if (CPU_ISSET(core, left) && (best == ANY_CORE || idle[core] > idle[best])) best = core;
    CPU_CLR(best, left);
    place->cores[job] = best;
  }
}

struct place find_place(const struct fuzz_options *options) {
  int rank = options->rank;
  if (rank < 0) rank = number_from("SLURM_PROCID", 0, -1);
  if (rank < 0) rank = number_from("JOB_COMPLETION_INDEX", 0, -1);
  struct place place = {
      .rank = rank < 0 ? 0 : rank, .in_cluster = rank >= 0, .jobs = options->jobs};
  int usable = count_usable_cores();
  int granted = number_from("SLURM_CPUS_PER_TASK", 1, INT_MAX);
  if (!place.jobs) place.jobs = granted < usable ? granted : usable;
  place.cores = allocate((size_t)place.jobs, sizeof *place.cores);
  for (int job = 0; job < place.jobs; job++) place.cores[job] = ANY_CORE;
  // Where cores are shared with other containers or ranks, all might choose the same ones.
  cpu_set_t cores = allowed_cores();
  bool shared = usable < CPU_COUNT(&cores) || (place.in_cluster && place.jobs < usable);
  if (!shared && place.jobs <= usable && !getenv("AFL_NO_AFFINITY")) choose_cores(&place, &cores);
  return place;
}
