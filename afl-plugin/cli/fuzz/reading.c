// How one instance stands, as its files tell.
#include "afl-plugin/cli/fuzz/reading.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/stats.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/status/instance.h"
#include "afl-plugin/cli/triage/values.h"

// The share of runs in place says little before this many.
enum { TELLING_RUNS = 2000 };

static json_t *find_warning(const char *instance) {
  json_t *report = describe_instance(instance);
  const json_t *server = json_object_get(report, "stats");
  char *text = NULL;
  if (text_is(report, "verdict", "forking"))
    text = format("it forks for every run: %s", text_at(server, "mode_reason"));
  if (text_is(report, "verdict", "slow") && count_at(server, "runs") >= TELLING_RUNS)
    text = copy_string("many of its runs need a new process");
  if (text_is(report, "verdict", "not-closurex"))
    text = copy_string("its target was not built with closurex-cc");
  json_t *warning = json_text(text ? text : "");
  json_decref(report);
  free(text);
  return warning;
}

// afl-fuzz writes its figures once a minute, but the runtime counts its runs every second.
static void measure_speed(const struct stats *ours, const json_t *last, json_t *reading) {
  struct stat status;
  if (stat(ours->path, &status) != 0) return;
  double now = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
  double runs = (double)stats_count(ours, "runs");
  double seconds = now - decimal_at(last, "counted_at");
  double speed =
      seconds > 0 ? (runs - decimal_at(last, "counted")) / seconds : decimal_at(last, "speed");
  bool comparable = json_object_get(last, "counted") && speed >= 0;
  json_object_update_new(reading, json_pack("{sfsfsf}", "counted", runs, "counted_at", now, "speed",
                                            comparable ? speed : 0));
}

static json_t *read_files(const char *instance, const json_t *last) {
  struct stats fuzzers;
  struct stats ours;
  stats_read(instance, "fuzzer_stats", &fuzzers);
  double speed = strtod(stats_text(&fuzzers, "execs_per_sec"), NULL); // "inf" at first
  json_t *reading =
      json_pack("{sosfsososo}", "runs", json_count(stats_count(&fuzzers, "execs_done")), "speed",
                isfinite(speed) ? speed : 0, "edges",
                json_count(stats_count(&fuzzers, "edges_found")), "last_find",
                json_count(stats_count(&fuzzers, "last_find")), "warning", find_warning(instance));
  if (stats_read(instance, "closurex_stats", &ours)) measure_speed(&ours, last, reading);
  return reading;
}

// Reading a damaged file ends the process that does it, so a child does.
json_t *take_reading(const char *instance, const json_t *last) {
  int answer = memfd_create("closurex", MFD_CLOEXEC);
  fflush(NULL);
  pid_t pid = answer < 0 ? -1 : fork();
  if (pid == 0) {
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    _exit(json_dumpfd(read_files(instance, last), answer, 0) != 0);
  }
  if (pid > 0) waitpid(pid, NULL, 0);
  lseek(answer, 0, SEEK_SET);
  json_t *reading = json_loadfd(answer, 0, NULL);
  close(answer);
  return reading ? reading : json_pack("{ss}", "warning", "its figures cannot be read");
}
