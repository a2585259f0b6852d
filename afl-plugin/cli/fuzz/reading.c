// How one instance stands, as its files tell.
#include "afl-plugin/cli/fuzz/reading.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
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

// afl-fuzz would not tell of its first finds for a minute. Their names have `src:` after the id.
static void look_for_first_finds(const char *instance, json_t *reading) {
  if (count_at(reading, "last_find") ||
      written_at(instance, "queue") <= written_at(instance, "fuzzer_stats"))
    return;
  struct strings paths = {0};
  char *queue = join_path(instance, "queue");
  list_folder(queue, &paths);
  for (size_t i = 0; i < paths.count; i++) {
    const char *name = file_name(paths.items[i]);
    if (starts_with(strchrnul(name, ','), ",src:") && !strstr(name, "orig:"))
      json_object_set_new(reading, "last_find", json_count((uint64_t)written_at(queue, name)));
  }
  strings_free(&paths);
  free(queue);
}

static json_t *read_files(const char *instance, const json_t *last) {
  json_t *report = describe_instance(instance);
  json_t *reading = json_pack("{so}", "warnings", gather_warnings(report));
  json_object_update(reading, json_object_get(report, "fuzzer"));
  look_for_first_finds(instance, reading);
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
