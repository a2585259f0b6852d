// How one instance stands, as its files tell.
#include "afl-plugin/cli/fuzz/reading.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/status/instance.h"
#include "afl-plugin/cli/status/presence.h"
#include "afl-plugin/cli/triage/values.h"

static json_t *gather_warnings(const json_t *report) {
  json_t *warnings = json_object();
  const json_t *listed = json_object_get(report, "warnings");
  for (size_t i = 0; i < json_array_size(listed); i++) {
    const json_t *warning = json_array_get(listed, i);
    json_object_set(warnings, text_at(warning, "kind"), json_object_get(warning, "message"));
  }
  if (text_is(report, "verdict", "forking") || text_is(report, "verdict", "not-closurex"))
    json_object_set(warnings, text_at(report, "verdict"), json_object_get(report, "headline"));
  return warnings;
}

// afl-fuzz writes its figures once a minute, but the runtime counts its runs every second.
static void measure_speed(double runs, double now, const json_t *last, json_t *reading) {
  double seconds = now - decimal_at(last, "counted_at");
  double speed = seconds > 0 ? (runs - decimal_at(last, "counted")) / seconds
                             : decimal_at(last, "execs_per_sec");
  bool comparable = json_object_get(last, "counted") && speed >= 0;
  json_object_update_new(reading, json_pack("{sfsfsf}", "counted", runs, "counted_at", now,
                                            "execs_per_sec", comparable ? speed : 0));
}

static json_t *read_files(const char *instance, const json_t *last) {
  json_t *report = describe_instance(instance);
  json_t *reading = json_pack("{so}", "warnings", gather_warnings(report));
  json_object_update(reading, json_object_get(report, "fuzzer"));
  const json_t *server = json_object_get(report, "stats");
  if (json_is_object(server) && !text_is(report, "verdict", "stale"))
    measure_speed(decimal_at(server, "runs"), written_at(instance, "closurex_stats"), last,
                  reading);
  json_decref(report);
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
  return reading ? reading
                 : json_pack("{s{ss}}", "warnings", "unreadable", "its figures cannot be read");
}
