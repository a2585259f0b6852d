/* Writes closurex_replay: what `closurex triage` needs and afl-fuzz does not record. It is a list
 * of KEY=VALUE records, each ended by a NUL. */
#include "afl-plugin/common/own-mutator.h"
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/server.h"

#define CAPACITY CX_MIB

struct notes {
  char *text;
  size_t size;
};

static bool add(struct notes *notes, const char *key, const char *value) {
  if (cx_length(key) + cx_length(value) + 2 > CAPACITY - notes->size) return false;
  char *record = notes->text + notes->size;
  cx_append(record, CAPACITY - notes->size, "%s=%s", key, value);
  notes->size += cx_length(record) + 1;
  return true;
}

/* The rest of the environment may hold secrets. */
static bool affects_replay(const char *entry) {
  static const char starts[][20] = {"CLOSUREX_",     "ASAN_OPTIONS=",
                                    "LSAN_OPTIONS=", "MSAN_OPTIONS=",
                                    "TSAN_OPTIONS=", "UBSAN_OPTIONS=",
                                    "LD_PRELOAD=",   "LD_LIBRARY_PATH=",
                                    "LANG=",         "LC_",
                                    "TZ=",           "AFL_CRASH_EXITCODE="};
  for (size_t i = 0; i < CX_COUNT(starts); i++)
    if (cx_after(entry, starts[i])) return true;
  return false;
}

static bool collect(struct notes *notes, const struct settings *settings) {
  char folder[CX_LEAST_PAGE] = "", target[CX_LEAST_PAGE] = "";
  cx_sys(getcwd, folder, sizeof folder);
  cx_sys(readlink, "/proc/self/exe", target, sizeof target - 1);
  bool fits = add(notes, "cwd", folder) && add(notes, "target", target);
  for (char **argument = settings->fuzzer.arguments; *argument; argument++)
    fits &= add(notes, "arg", *argument);
  for (char **entry = settings->fuzzer.environment; *entry; entry++)
    if (affects_replay(*entry)) fits &= add(notes, "env", *entry);
  if (own_mutator_exists()) fits &= add(notes, MUTATOR_RECORD, "1");
  return fits;
}

void replay_notes_write(const struct settings *settings) {
  if (!settings->fuzzer.out_folder[0] || settings->fuzzer.role != SERVER_MAIN ||
      !*settings->fuzzer.arguments)
    return;
  long text = cx_sys(mmap, NULL, CAPACITY, CX_READ_WRITE, CX_ANONYMOUS, -1, 0);
  if (cx_failed(text)) return;
  struct notes notes = {(char *)text, 0};
  if (collect(&notes, settings))
    log_replace_file(settings, "closurex_replay", notes.text, notes.size);
  cx_sys(munmap, text, CAPACITY);
}
