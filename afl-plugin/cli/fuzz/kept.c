// OUT_DIR/.kept/NAME, which the target cannot write.
#include "afl-plugin/cli/fuzz/kept.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "afl-plugin/cli/common/campaign.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/binary.h"
#include "afl-plugin/cli/triage/crash/frames.h"
#include "afl-plugin/cli/triage/paths.h"

enum { MOST_COPIED_BYTES = 64 << 20, LOCK_TRIES = 30, LOCK_PAUSE_US = 100000 };

// Whole or not at all. A full disk must not end the campaign.
static bool save(const char *folder, const char *name, const void *data, size_t size) {
  char *part = join_path(folder, ".part");
  char *path = join_path(folder, name);
  bool saved = write_file(part, data, size) && rename(part, path) == 0;
  free(path);
  free(part);
  return saved;
}

static void save_words(const char *folder, const char *name, const struct strings *words) {
  size_t size = 0;
  for (size_t i = 0; i < words->count; i++) size += strlen(words->items[i]) + 1;
  char *text = allocate(size, 1);
  char *end = text;
  for (size_t i = 0; i < words->count; i++) end = stpcpy(end, words->items[i]) + 1;
  if (!save(folder, name, text, size)) fail("cannot write in %s: %s", folder, strerror(errno));
  free(text);
}

// The rest of the environment may hold secrets, and what is noted goes into the bundles.
static bool affects_replay(const char *assignment, const char *program) {
  static const char *const always[] = {
      "AFL_*", "CLOSUREX_*", "*SAN_OPTIONS", "LD_PRELOAD", "LD_LIBRARY_PATH",
      "LANG",  "LC_*",       "TZ",           NULL};
  static const char *const never[] = {"", "?", "PATH", "HOME", "PWD", "TMPDIR", NULL};
  char *name = format("%.*s", (int)strcspn(assignment, "="), assignment);
  bool affects = matches(name, always) || (!matches(name, never) && holds_string(program, name));
  free(name);
  return affects;
}

static void note_launch(const char *folder, const struct fuzz_options *options,
                        const struct role *role) {
  struct strings notes = {0};
  strings_add(&notes, format("cwd=%s", options->cwd));
  if (options->vm.wanted) strings_add(&notes, copy_string("vm=yes"));
  for (size_t i = 0; i < role->environment.count; i++)
    if (affects_replay(role->environment.items[i], role->program))
      strings_add(&notes, format("env=%s", role->environment.items[i]));
  save_words(folder, KEPT_NOTES, &notes);
  save_words(folder, KEPT_COMMAND, &role->command);
  strings_free(&notes);
}

// The descriptor stays open. A launcher that was just killed may hold the lock a moment longer.
static void lock(const struct kept *kept) {
  char *path = join_path(kept->folder, "lock");
  int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (fd < 0) fail("cannot write %s: %s", path, strerror(errno));
  for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
    if (tries == LOCK_TRIES)
      fail("another 'closurex fuzz' is running %s. End that one, or give this one another -o, or "
           "a --rank of its own.",
           kept->instance);
    usleep(LOCK_PAUSE_US);
  }
  free(path);
}

// A name as a key of JSON, which must be UTF-8.
static bool note_name(json_t *names, const char *path, bool add) {
  char *key = printable(file_name(path));
  bool known = json_object_get(names, key) != NULL;
  if (add) json_object_set_new(names, key, json_true());
  free(key);
  return known;
}

static json_t *names_kept(const char *folder, const char *kind) {
  struct strings paths = {0};
  json_t *names = json_object();
  char *copies = join_path(folder, kind);
  make_folders(copies);
  find_saved_inputs(folder, kind, &paths);
  for (size_t i = 0; i < paths.count; i++) note_name(names, paths.items[i], true);
  strings_free(&paths);
  free(copies);
  return names;
}

struct kept open_kept(const struct fuzz_options *options, const struct role *role) {
  struct kept kept = {.instance = join_path(options->out_dir, role->name)};
  kept.folder = kept_folder_of(kept.instance);
  kept.log = join_path(kept.folder, "afl-fuzz.log");
  mode_t mask = umask(077); // as afl-fuzz keeps its own folders
  make_folders(kept.instance);
  make_folders(kept.folder);
  umask(mask);
  lock(&kept);
  note_launch(kept.folder, options, role);
  kept.crashes = names_kept(kept.folder, "crashes");
  kept.hangs = names_kept(kept.folder, "hangs");
  return kept;
}

// A path for what is at `path` now, unless that is a link. Close `*fd` afterwards.
static char *without_following(const char *path, int *fd) {
  *fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  return format("/proc/self/fd/%d", *fd);
}

static bool copy_find(const char *path, const char *copies, bool running) {
  int fd = -1;
  char *pinned = without_following(path, &fd);
  struct stat status;
  size_t size = 0;
  bool ready = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
               (!running || labs(time(NULL) - status.st_ctime) > 1);
  char *data = ready ? read_file(pinned, MOST_COPIED_BYTES, &size) : NULL;
  bool copied = data && save(copies, file_name(path), data, size);
  free(data);
  free(pinned);
  close(fd);
  return copied;
}

static void keep_folder(const char *originals, const char *copies, json_t *names, bool running) {
  int fd = -1;
  char *pinned = without_following(originals, &fd);
  struct strings paths = {0};
  list_folder(pinned, &paths);
  for (size_t i = 0; i < paths.count; i++) {
    const char *path = paths.items[i];
    if (!note_name(names, path, false) && is_saved_input(path) && copy_find(path, copies, running))
      note_name(names, path, true);
  }
  strings_free(&paths);
  free(pinned);
  close(fd);
}

// Between starts, also those that a plain afl-fuzz has set aside in KIND.DATE.
static void keep_kind(const struct kept *kept, const char *kind, json_t *names, bool running) {
  char *copies = join_path(kept->folder, kind);
  char *current = join_path(kept->instance, kind);
  char *set_aside = format("%s.", current);
  struct strings folders = {0};
  keep_folder(current, copies, names, running);
  if (!running) list_folder(kept->instance, &folders);
  for (size_t i = 0; i < folders.count; i++)
    if (starts_with(folders.items[i], set_aside))
      keep_folder(folders.items[i], copies, names, false);
  strings_free(&folders);
  free(set_aside);
  free(current);
  free(copies);
}

void keep_finds(struct kept *kept, bool running) {
  keep_kind(kept, "crashes", kept->crashes, running);
  keep_kind(kept, "hangs", kept->hangs, running);
}

static bool holds_inputs(const char *instance, const char *name) {
  struct strings paths = {0};
  char *folder = join_path(instance, name);
  bool found = false;
  list_folder(folder, &paths);
  for (size_t i = 0; i < paths.count && !found; i++) found = is_saved_input(paths.items[i]);
  strings_free(&paths);
  free(folder);
  return found;
}

// afl-fuzz resumes if it finds fuzzer_stats. It refuses to if it was killed while writing that
// file, or if the queue is gone.
void mend_instance(const struct kept *kept) {
  static const char least[] = "start_time        : 0\nlast_update       : 0\n";
  char *path = join_path(kept->instance, "fuzzer_stats");
  char *text = read_file(path, 1 << 20, NULL);
  bool torn = text && !(starts_with(text, "start_time") && strstr(text, "\nrun_time"));
  bool resumable = holds_inputs(kept->instance, "queue") || holds_inputs(kept->instance, "_resume");
  if (!resumable) unlink(path);
  if (resumable && torn) {
    char *mended = join_path(kept->instance, ".fuzzer_stats");
    unlink(mended); // it may be a link
    if (write_file(mended, least, strlen(least))) rename(mended, path);
    free(mended);
  }
  free(text);
  free(path);
}
