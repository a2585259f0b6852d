/* See warm-set.h. A set that runs have used is never changed or removed: a crash may need it. */
#include "afl-plugin/runtime/server/warm-set.h"
#include "afl-plugin/runtime/server/log.h"

#define ALL_SETS "closurex_warm_up"

enum { PATH_SIZE = 4200, MOST_FOLDERS = 10000 };

bool warm_set_has_room(const struct warm_set *set, size_t size) {
  return set->count < MOST_WARM_UPS && size <= sizeof set->bytes - set->starts[set->count];
}

static void add(struct warm_set *set, struct bytes input) {
  cx_copy(set->bytes + set->starts[set->count], input.start, input.size);
  set->starts[set->count + 1] = set->starts[set->count] + input.size;
  set->count++;
}

void warm_set_load(struct warm_set *set, const struct settings *settings, struct sample *room) {
  char path[PATH_SIZE];
  for (;;) {
    cx_format(path, "%s/%d", settings->warm_up, (int)set->count + 1);
    long fd = cx_open(path, O_RDONLY | O_NONBLOCK);
    if (fd == -ENOENT && set->count) return;
    if (!feed_read_file(fd, room) || !warm_set_has_room(set, room->size)) {
      log_message(settings,
                  "cannot take %s as a warm-up input: %s. CLOSUREX_WARM_UP is 'none', or a folder "
                  "such as OUT/default/" ALL_SETS "/1, with up to %d files named 1, 2 and so on, "
                  "of 1 MiB in all.",
                  path, fd < 0 ? cx_error_text(fd) : "it is no file, or one too many or too large",
                  MOST_WARM_UPS);
      cx_exit_now(EXIT_BAD_SETTING);
    }
    add(set, bytes_of(room));
  }
}

void warm_set_append_folder(const struct warm_set *set, char *buffer, size_t size) {
  if (set->count && set->folders[set->count])
    cx_append(buffer, size, ALL_SETS "/%d", (int)set->folders[set->count]);
}

/* That of the folder itself if `file` is 0. */
static const char *path_of(const struct warm_set *set, const struct settings *settings,
                           unsigned file, char path[PATH_SIZE]) {
  path[0] = '\0';
  cx_append(path, PATH_SIZE, "%s/", settings->fuzzer.out_folder);
  warm_set_append_folder(set, path, PATH_SIZE);
  if (file) cx_append(path, PATH_SIZE, "/%d", (int)file);
  return path;
}

void warm_set_undo(struct warm_set *set, const struct settings *settings) {
  char path[PATH_SIZE];
  for (unsigned file = 1; file <= set->count; file++)
    cx_sys(unlink, path_of(set, settings, file, path));
  cx_sys(rmdir, path_of(set, settings, 0, path));
  set->count--;
}

bool warm_set_grow(struct warm_set *set, const struct settings *settings, struct bytes input) {
  char path[PATH_SIZE];
  cx_format(path, "%s/" ALL_SETS, settings->fuzzer.out_folder);
  cx_sys(mkdir, path, 0700);
  add(set, input);
  long result = -EEXIST;
  for (unsigned number = 1; result == -EEXIST && number <= MOST_FOLDERS; number++) {
    set->folders[set->count] = number;
    result = cx_sys(mkdir, path_of(set, settings, 0, path), 0700);
  }
  bool is_saved = result == 0;
  for (unsigned i = 0; is_saved && i < set->count; i++)
    is_saved = feed_write_file(cx_open(path_of(set, settings, i + 1, path), O_WRONLY | O_CREAT),
                               warm_set_input(set, i));
  if (result != 0)
    set->count--;
  else if (!is_saved)
    warm_set_undo(set, settings);
  return is_saved;
}
