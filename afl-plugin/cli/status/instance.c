// What an afl-fuzz instance's folder tells of ClosureX, as JSON.
#include "afl-plugin/cli/status/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/status/figures.h"

enum {
  FAST_PERCENT = 90,
  STALE_SECONDS = 120, // the runtime writes every second
  LOG_TAIL_BYTES = 1 << 16,
  MOST_MESSAGES = 10,
};

// afl-fuzz keeps its folder locked. Unlike its pid, that shows across containers and reboots.
static bool is_running(const char *folder) {
  int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0) return false;
  bool locked = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(fd);
  return locked;
}

// 0 if there is no such file.
static struct timespec modified(const char *folder, const char *name) {
  char *path = join_path(folder, name);
  struct stat status;
  struct timespec when = stat(path, &status) == 0 ? status.st_mtim : (struct timespec){0};
  free(path);
  return when;
}

// A finished campaign may be a copy, whose files were written in any order within a second.
static bool precedes_setup(const char *folder, const char *name, bool running) {
  struct timespec ours = modified(folder, name);
  struct timespec setup = modified(folder, "fuzzer_setup");
  if (ours.tv_sec != setup.tv_sec) return ours.tv_sec < setup.tv_sec;
  return running && ours.tv_nsec < setup.tv_nsec;
}

// afl-fuzz writes fuzzer_setup just before it starts the target, and leaves our files in a folder
// that it uses again. Copying a folder changes its files' times, so their contents must agree.
static bool is_stale(const char *folder, const struct stats *ours, const struct stats *fuzzers,
                     bool running) {
  time_t updated = (time_t)stats_count(ours, "last_update");
  time_t last_alive = running ? time(NULL) : (time_t)stats_count(fuzzers, "last_update");
  if (updated < last_alive && precedes_setup(folder, file_name(ours->path), running)) return true;
  return stats_count(ours, "runs") > 0 && updated < last_alive - STALE_SECONDS;
}

static const char *judge(const json_t *server) {
  if (strcmp(text_at(server, "mode"), "fork") == 0) return "forking";
  if (count_at(server, "runs") == 0) return "no-runs";
  return decimal_at(server, "in_place_percent") >= FAST_PERCENT ? "fast" : "slow";
}

// A message that repeats is listed once, where it came last.
static void add_message(json_t *messages, const char *line) {
  json_t *message = json_text(starts_with(line, "closurex: ") ? line + strlen("closurex: ") : line);
  for (size_t i = 0; i < json_array_size(messages); i++)
    if (json_equal(json_array_get(messages, i), message)) json_array_remove(messages, i);
  json_array_append_new(messages, message);
  if (json_array_size(messages) > MOST_MESSAGES) json_array_remove(messages, 0);
}

static json_t *last_messages(const char *folder) {
  json_t *messages = json_array();
  char *path = join_path(folder, "closurex.log");
  FILE *log = is_file(path) ? fopen(path, "re") : NULL;
  free(path);
  if (!log) return messages;
  bool cut_off = fseek(log, -LOG_TAIL_BYTES, SEEK_END) == 0;
  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, log) > 0; cut_off = false) {
    line[strcspn(line, "\r\n")] = '\0';
    if (*line && !cut_off) add_message(messages, line);
  }
  free(line);
  fclose(log);
  return messages;
}

static json_t *describe_cmplog(const char *folder, const struct stats *fuzzers, bool running) {
  struct stats stats;
  bool current = stats_read(folder, "closurex_stats.cmplog", &stats) &&
                 stats_count(&stats, "last_update") >= stats_count(fuzzers, "start_time") &&
                 (!running || !precedes_setup(folder, "closurex_stats.cmplog", running));
  json_t *server = current ? describe_server(&stats) : json_null();
  stats_free(&stats);
  return server;
}

json_t *describe_instance(const char *folder) {
  struct stats ours;
  struct stats fuzzers;
  bool running = is_running(folder);
  bool has_fuzzed = stats_read(folder, "fuzzer_stats", &fuzzers);
  bool is_ours = stats_read(folder, "closurex_stats", &ours);
  json_t *server = is_ours ? describe_server(&ours) : json_null();
  const char *verdict = has_fuzzed ? "not-closurex" : "no-runs";
  if (is_ours) verdict = is_stale(folder, &ours, &fuzzers, running) ? "stale" : judge(server);
  json_t *instance =
      json_pack("{so sb ss so so so}", "folder", json_text(folder), "running", running, "verdict",
                verdict, "stats", server, "cmplog", describe_cmplog(folder, &fuzzers, running),
                "messages", last_messages(folder));
  stats_free(&ours);
  stats_free(&fuzzers);
  return instance;
}
