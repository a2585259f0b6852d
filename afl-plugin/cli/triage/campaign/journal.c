// BUNDLES/.journal, which lets triage resume.
#include "afl-plugin/cli/triage/campaign/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/triage/values.h"

// The workers of a triage that was just killed hold the lock for a moment longer.
enum { LOCK_TRIES = 20, LOCK_PAUSE_US = 50000 };

struct journal open_journal(const char *bundles) {
  struct journal journal = {.path = join_path(bundles, ".journal")};
  journal.fd = open(journal.path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (journal.fd < 0) fail("cannot write %s: %s", journal.path, strerror(errno));
  for (int tries = 0; flock(journal.fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
    if (tries == LOCK_TRIES)
      fail("another triage is writing to %s; wait for it, or choose another folder with -o",
           bundles);
    usleep(LOCK_PAUSE_US);
  }
  return journal;
}

void journal_append(const struct journal *journal, const json_t *verdict) {
  char *json = json_dumps(verdict, JSON_COMPACT);
  if (!json) fail_out_of_memory();
  char *line = format("\n%s", json); // the newline comes first, to end a torn line
  if (!write_all(journal->fd, line, strlen(line)))
    fail("cannot write %s: %s", journal->path, strerror(errno));
  free(line);
  free(json);
}

json_t *read_journal(const struct journal *journal) {
  char *text = read_file(journal->path, SIZE_MAX / 4, NULL);
  if (!text) fail("cannot read %s: %s", journal->path, strerror(errno));
  json_t *verdicts = json_object();
  for (char *rest = text; rest;) {
    json_t *verdict = json_loads(strsep(&rest, "\n"), 0, NULL);
    if (*text_at(verdict, "key")) json_object_set(verdicts, text_at(verdict, "key"), verdict);
    json_decref(verdict);
  }
  free(text);
  return verdicts;
}

void rewrite_journal(const struct journal *journal, json_t *verdicts) {
  if (ftruncate(journal->fd, 0) != 0) fail("cannot write %s: %s", journal->path, strerror(errno));
  for (void *at = json_object_iter(verdicts); at; at = json_object_iter_next(verdicts, at))
    journal_append(journal, json_object_iter_value(at));
}
