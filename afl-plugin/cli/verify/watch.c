// The files that the target is known to write. inotify tells when, by watching their folders.
#include "afl-plugin/cli/verify/watch.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/verify/hash.h"

// Not IN_CLOSE_WRITE: a run in place may have been reported by the time its files are closed.
#define CHANGES (IN_MODIFY | IN_CREATE | IN_MOVED_TO | IN_MOVE_SELF)

struct watched_folder {
  char *path;
  int id; // inotify's
  struct known_file *files;
  struct watched_folder *next_lost;
};

// Files and folders both begin with their path.
static int by_path(const void *left, const void *right) {
  return strcmp(*(char *const *)left, *(char *const *)right);
}

static int by_id(const void *left, const void *right) {
  return ((const struct watched_folder *)left)->id - ((const struct watched_folder *)right)->id;
}

static void *find(const void *key, void **tree, __compar_fn_t order) {
  void **node = tfind(key, tree, order);
  return node ? *node : NULL;
}

static void insert(void *item, void **tree, __compar_fn_t order) {
  if (!tsearch(item, tree, order)) fail_out_of_memory();
}

static _Noreturn void fail_to_watch(void) {
  fail("cannot watch the files that the target writes: %s. Raise the limits in "
       "/proc/sys/fs/inotify, or give --ignore files.",
       strerror(errno));
}

static char *real_path_of(const char *folder, const char *name) {
  char *real = realpath(folder, NULL);
  char *path = join_path(real ?: folder, name);
  free(real);
  return path;
}

static char *folder_of(const char *path) {
  return format("%.*s", (int)(file_name(path) - path), path);
}

void watch_start(struct watch *watch, const char *out_dir, const char *input_path) {
  char *input_folder = folder_of(input_path);
  watch->here = real_path_of(".", "");
  watch->input_path = real_path_of(input_folder, file_name(input_path));
  watch->out_dir = real_path_of(out_dir, "");
  free(input_folder);
  if (rolls_files_back()) watch->shown = join_path(watch->out_dir, "closurex_written");
  if (watch->shown && !write_file(watch->shown, "", 0))
    fail("cannot write %s: %s", watch->shown, strerror(errno));
  watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  if (watch->inotify < 0) fail_to_watch();
}

static void free_with_path(void *item) {
  free(*(char **)item);
  free(item);
}

static void leave(void *item) { (void)item; }

void watch_free(struct watch *watch) {
  if (watch->here) close(watch->inotify);
  tdestroy(watch->folders_by_id, leave);
  tdestroy(watch->folders_by_path, free_with_path);
  tdestroy(watch->files_by_path, free_with_path);
  strings_free(&watch->ignored);
  free(watch->here);
  free(watch->input_path);
  free(watch->out_dir);
  free(watch->shown);
}

static void mark(struct watch *watch, struct known_file *file) {
  if (!file || file->is_pending) return;
  file->is_pending = true;
  file->next_pending = watch->pending;
  watch->pending = file;
}

static struct stat status_of(const struct known_file *file) {
  struct stat status;
  return lstat(file->path, &status) == 0 && S_ISREG(status.st_mode) ? status : (struct stat){0};
}

// For when events were missed. Time stamps are too coarse to rely on otherwise.
static void mark_if_changed(struct watch *watch, struct known_file *file) {
  struct stat now = status_of(file);
  if (now.st_ino != file->status.st_ino || now.st_size != file->status.st_size ||
      memcmp(&now.st_ctim, &file->status.st_ctim, sizeof now.st_ctim) != 0)
    mark(watch, file);
}

// Returns false, and counts the folder as lost, if it is not there.
static bool attach(struct watch *watch, struct watched_folder *folder) {
  folder->id = inotify_add_watch(watch->inotify, folder->path, CHANGES);
  if (folder->id < 0 && errno == ENOSPC) fail_to_watch();
  if (folder->id >= 0) {
    insert(folder, &watch->folders_by_id, by_id);
    return true;
  }
  folder->next_lost = watch->lost;
  watch->lost = folder;
  return false;
}

static struct watched_folder *folder_for(struct watch *watch, const char *file_path) {
  char *path = folder_of(file_path);
  struct watched_folder *folder = find(&path, &watch->folders_by_path, by_path);
  if (folder) {
    free(path);
    return folder;
  }
  folder = allocate(1, sizeof *folder);
  folder->path = path;
  insert(folder, &watch->folders_by_path, by_path);
  attach(watch, folder);
  return folder;
}

static const char *name_of(const struct watch *watch, const char *path) {
  return starts_with(path, watch->here) ? path + strlen(watch->here) : path;
}

static bool is_ignored(const struct watch *watch, const char *path) {
  const char *names[] = {path, name_of(watch, path), file_name(path)};
  for (size_t i = 0; i < watch->ignored.count; i++) {
    const char *pattern = watch->ignored.items[i];
    if (starts_with(pattern, "./")) pattern += strlen("./");
    for (size_t form = 0; form < COUNT_OF(names); form++)
      if (fnmatch(pattern, names[form], 0) == 0) return true;
  }
  return strcmp(path, watch->input_path) == 0 ||
         (starts_with(path, watch->out_dir) && strstr(file_name(path), "closurex"));
}

void watch_add(void *context, const char *path) {
  struct watch *watch = context;
  struct known_file *file = find(&path, &watch->files_by_path, by_path);
  if (!file) {
    if (is_ignored(watch, path)) return;
    struct watched_folder *folder = folder_for(watch, path);
    file = allocate(1, sizeof *file);
    *file = (struct known_file){
        .path = copy_string(path), .next = watch->files, .next_in_folder = folder->files};
    file->name = name_of(watch, file->path);
    file->status = status_of(file);
    watch->files = folder->files = file;
    insert(file, &watch->files_by_path, by_path);
  }
  file->opens++;
}

static void take_event(struct watch *watch, const struct inotify_event *event) {
  if (event->mask & IN_Q_OVERFLOW)
    for (struct known_file *file = watch->files; file; file = file->next)
      mark_if_changed(watch, file);
  struct watched_folder *folder =
      find(&(struct watched_folder){.id = event->wd}, &watch->folders_by_id, by_id);
  if (!folder) return;
  if (event->mask & (IN_IGNORED | IN_MOVE_SELF)) {
    inotify_rm_watch(watch->inotify, folder->id);
    tdelete(folder, &watch->folders_by_id, by_id);
    folder->next_lost = watch->lost;
    watch->lost = folder;
  } else if (event->len) {
    char *path = join_path(folder->path, event->name);
    mark(watch, find(&path, &watch->files_by_path, by_path));
    free(path);
  }
}

static void take_events(struct watch *watch) {
  enum { MOST_READS = 64 }; // more than a full queue; another program may never stop writing
  static _Alignas(struct inotify_event) char events[1 << 16];
  ssize_t size = 0;
  for (int i = 0; i < MOST_READS && (size = read(watch->inotify, events, sizeof events)) > 0; i++)
    for (char *at = events; at < events + size;) {
      const struct inotify_event *event = (const void *)at;
      take_event(watch, event);
      at += sizeof *event + event->len;
    }
}

// What is in a folder that has been made again is new.
static void find_lost_folders(struct watch *watch) {
  struct watched_folder *next = watch->lost;
  watch->lost = NULL;
  for (struct watched_folder *folder = next; folder; folder = next) {
    next = folder->next_lost;
    if (!attach(watch, folder)) continue;
    for (struct known_file *file = folder->files; file; file = file->next_in_folder)
      mark(watch, file);
  }
}

// A copy of ours stands for the file. Its name follows its path, in the same allocation.
static void take_copy(struct watch *watch, const char *path, mode_t mode, const char *data,
                      size_t size) {
  char *copy = format("%swritten-%016" PRIx64 "%c%s", watch->out_dir,
                      hash_more(HASH_START, path, strlen(path)), '\0', name_of(watch, path));
  if (!write_file(copy, data, size)) fail("cannot write %s: %s", copy, strerror(errno));
  struct known_file *file = find(&copy, &watch->files_by_path, by_path);
  if (file) {
    free(copy);
  } else {
    file = allocate(1, sizeof *file);
    *file = (struct known_file){copy, strchr(copy, '\0') + 1, .next = watch->files};
    insert(watch->files = file, &watch->files_by_path, by_path);
  }
  file->status = (struct stat){.st_mode = mode, .st_size = (off_t)size};
  mark(watch, file);
}

// libclosurex/rollback/shown.c describes the format.
static struct known_file *collect_shown(struct watch *watch) {
  size_t total = 0;
  char *all = read_file(watch->shown, SIZE_MAX / 4, &total);
  if (!all || truncate(watch->shown, 0) != 0)
    fail("cannot read %s: %s", watch->shown, strerror(errno));
  for (char *at = all, *end = all + total; at < end;) {
    char *data = strchr(at, '\0') + 1;
    mode_t mode = (mode_t)strtoul(at, &at, 10);
    size_t size = strtoul(at, &at, 10);
    if (*at++ != ' ' || data > end || size > (size_t)(end - data)) break; // its writer was killed
    if (!is_ignored(watch, at)) take_copy(watch, at, mode, data, size);
    at = data + size;
  }
  free(all);
  struct known_file *written = watch->pending;
  for (struct known_file *file = written; file; file = file->next_pending) file->is_pending = false;
  watch->pending = NULL;
  return written;
}

struct known_file *watch_collect(struct watch *watch) {
  if (watch->shown) return collect_shown(watch);
  if (!watch->files) return NULL;
  take_events(watch);
  find_lost_folders(watch);
  struct known_file *written = NULL;
  for (struct known_file *file = NULL; (file = watch->pending);) {
    watch->pending = file->next_pending;
    file->is_pending = false;
    file->size_before = file->status.st_size;
    file->status = status_of(file);
    file->growths = file->status.st_size > file->size_before ? file->growths + 1 : 0;
    if (!file->status.st_mode) continue;
    file->next_pending = written;
    written = file;
  }
  return written;
}
