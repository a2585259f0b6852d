// Whether an instance's afl-fuzz is running. A shared file system does not show a folder's lock to
// other machines, so there the sign is that its files keep changing.
#include "afl-plugin/cli/status/presence.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "afl-plugin/cli/common/files.h"

// closurex_stats is written each second, plot_data every five, and fuzzer_stats each minute. When
// afl-fuzz ends, all three are written at once.
static const double silent_seconds = 15, at_once_seconds = 1, next_write_seconds = 1.5;

enum { POLL_MICROS = 50000 };

bool is_locked(const char *folder) {
  int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0) return false;
  bool locked = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(fd);
  return locked;
}

static double in_seconds(struct timespec time) {
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return in_seconds(time);
}

// NFS answers stat() from a cache, but asks the server when a file is opened.
double written_at(const char *folder, const char *name) {
  char *path = join_path(folder, name);
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  free(path);
  if (fd < 0) return 0;
  struct stat status;
  double when = fstat(fd, &status) == 0 ? in_seconds(status.st_mtim) : 0;
  close(fd);
  return when;
}

static double last_write(const char *folder) {
  double ours = written_at(folder, "closurex_stats");
  double fuzzers = written_at(folder, "plot_data");
  return ours > fuzzers ? ours : fuzzers;
}

struct look look_at(const char *folder, double last_update) {
  enum { FORGOTTEN_SECONDS = 180 };
  if (is_locked(folder)) return (struct look){.presence = RUNNING_HERE};
  double time = now();
  if (time - last_update > FORGOTTEN_SECONDS) return (struct look){.presence = FINISHED};
  double written = last_write(folder);
  if (time - written > silent_seconds) return (struct look){.presence = FINISHED};
  double summed_up = written_at(folder, "fuzzer_stats");
  if (summed_up > 0 && written - summed_up > at_once_seconds)
    return (struct look){.presence = RUNNING_ELSEWHERE};
  return (struct look){UNDECIDED, written, (written < time ? written : time) + next_write_seconds};
}

enum presence settle(const char *folder, struct look look) {
  if (look.presence != UNDECIDED) return look.presence;
  for (; last_write(folder) == look.last_write; usleep(POLL_MICROS))
    if (now() >= look.deadline) return FINISHED;
  return RUNNING_ELSEWHERE;
}
