// What /proc and /sys tell about the cores and processes of this machine.
#include "afl-plugin/cli/common/machine.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/files.h"

cpu_set_t allowed_cores(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return cores;
  for (long i = 0; i < sysconf(_SC_NPROCESSORS_ONLN) && i < CPU_SETSIZE; i++) CPU_SET(i, &cores);
  return cores;
}

// The first or the last number in the file; 0 for "max", or if there is no such file.
static long number_in(const char *folder, const char *name, bool last) {
  char *path = join_path(folder, name);
  char *text = read_file(path, 64, NULL);
  const char *word = text && last && strchr(text, ' ') ? strchr(text, ' ') : text;
  long number = word ? strtol(word, NULL, 10) : 0;
  free(text);
  free(path);
  return number;
}

// The least quota of a group and those above it. A container may see only the top of that path.
static long least_quota(const char *root, char *group, const char *quotas, const char *periods) {
  long least = INT_MAX;
  for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
    *end = '\0';
    char *folder = format("%s%s", root, group);
    long quota = number_in(folder, quotas, false);
    long period = number_in(folder, periods, true);
    if (quota > 0 && period > 0 && quota / period < least) least = quota / period;
    free(folder);
  }
  return least;
}

int core_quota(void) {
  char *text = read_file("/proc/self/cgroup", 1 << 16, NULL);
  long least = INT_MAX;
  for (char *rest = text; rest;) {
    char *group = strsep(&rest, "\n"); // ID:CONTROLLERS:PATH
    strsep(&group, ":");
    char *controllers = format(",%s,", group ? strsep(&group, ":") : "");
    long quota = INT_MAX;
    if (group && strcmp(controllers, ",,") == 0)
      quota = least_quota("/sys/fs/cgroup", group, "cpu.max", "cpu.max");
    else if (group && strstr(controllers, ",cpu,"))
      quota = least_quota("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", "cpu.cfs_period_us");
    if (quota < least) least = quota;
    free(controllers);
  }
  free(text);
  return least < 1 ? 1 : (int)least;
}

int count_usable_cores(void) {
  cpu_set_t cores = allowed_cores();
  int quota = core_quota();
  return CPU_COUNT(&cores) < quota ? CPU_COUNT(&cores) : quota;
}

uint64_t status_field(pid_t pid, const char *name, int base) {
  char *path = format("/proc/%d/status", pid);
  char *status = read_file(path, 1 << 20, NULL);
  const char *field = status ? strstr(status, name) : NULL;
  uint64_t value = field ? strtoull(field + strlen(name), NULL, base) : 0;
  free(status);
  free(path);
  return value;
}
