/* Gets each input to where the program looks for it.
 *
 * afl-fuzz deletes and recreates the input file for every run. Taking the input from shared memory
 * and rewriting one file is quicker. But once we have asked for that, afl-fuzz never writes the
 * file, and a mistake would give every run an empty input. So we ask only when we are certain. */
#include "afl-plugin/runtime/afl/options.h"

#define NAME ".cur_input"

enum route { ROUTE_UNKNOWN, ROUTE_STDIN, ROUTE_FILE };

struct input {
  enum route route;
  bool may_ask, asked, must_truncate;
  int fd;
  size_t *last_size; /* shared */
  struct stat file;  /* as we made or found it */
  char path[1600], spelling[1600];
};

static struct input *input(void) { return afl()->input; }

/* Where afl-fuzz puts the input file. */
static bool find_path(struct input *self, const struct fuzzer_options *options,
                      const char *folder) {
  const char *start = options->file[0] ? options->file : folder;
  self->path[0] = '\0';
  if (*start != '/') {
    if (cx_sys(getcwd, self->path, sizeof self->path) < 0) return false;
    cx_append(self->path, sizeof self->path, "/");
  }
  cx_append(self->path, sizeof self->path, "%s", start);
  if (!options->file[0])
    cx_append(self->path, sizeof self->path, "/" NAME "%s", options->extension);
  return cx_length(self->path) < sizeof self->path - 1 &&
         cx_length(options->file) < sizeof options->file - 1;
}

static bool stat_folder(const char *start, const char *end, struct stat *info) {
  char folder[sizeof input()->path] = "";
  if ((size_t)(end - start) >= sizeof folder - 1) return false;
  cx_copy(folder, start, end - start + 1);
  return cx_sys(stat, folder, info) == 0;
}

/* A fuzzer whose options we have misread may have given the file a longer name. */
static bool continues_name(char next) {
  return (next >= '0' && next <= '9') || ((next | ' ') >= 'a' && (next | ' ') <= 'z') ||
         next == '.' || next == '_' || next == '-';
}

/* Whether `@@` in the argument became the path. It may be spelled otherwise, and have text around.
 */
static bool names_file(const char *argument, struct input *self) {
  const char *path = self->path, *name = path + cx_length(path);
  while (*name != '/') name--;
  struct stat wanted = {0}, found = {0};
  if (!stat_folder(path, name, &wanted)) return false;
  for (const char *end = argument; (end = cx_find(end, name)); end++)
    for (const char *start = argument; start <= end && !continues_name(end[cx_length(name)]);
         start++)
      if (*start == '/' && stat_folder(start, end, &found) && cx_same_file(&found, &wanted)) {
        cx_copy(self->spelling, start, end - start);
        cx_append(self->spelling, sizeof self->spelling, "%s", name);
        return true;
      }
  return false;
}

static enum route find_route(struct input *self) {
  struct stat named = {0};
  if (cx_sys(fstat, 0, &self->file) == 0 && cx_sys(stat, self->path, &named) == 0 &&
      cx_same_file(&self->file, &named))
    return S_ISREG(named.st_mode) && (cx_sys(fcntl, 0, F_GETFL) & O_ACCMODE) == O_RDWR
               ? ROUTE_STDIN
               : ROUTE_UNKNOWN;
  for (char **argument = afl()->fuzzer.arguments; *argument; argument++)
    if (names_file(*argument, self)) return ROUTE_FILE;
  return ROUTE_UNKNOWN;
}

/* Here we have the user's word, so an argument need only hold the file's own name. */
static enum route find_named_route(const struct fuzzer *fuzzer, struct stat *file) {
  const char *name = fuzzer->named_input;
  struct stat named = {0};
  if (cx_sys(stat, name, &named) < 0 || !S_ISREG(named.st_mode)) return ROUTE_UNKNOWN;
  if (cx_sys(fstat, 0, file) == 0 && cx_same_file(file, &named)) return ROUTE_STDIN;
  while (cx_find(name, "/")) name++;
  for (char **argument = fuzzer->arguments; *argument; argument++)
    for (const char *at = *argument; (at = cx_find(at, name)); at++)
      if ((at == *argument || !continues_name(at[-1])) && !continues_name(at[cx_length(name)]))
        return ROUTE_FILE;
  return ROUTE_UNKNOWN;
}

bool input_name_fits(const struct fuzzer *fuzzer) {
  return find_named_route(fuzzer, &(struct stat){0}) != ROUTE_UNKNOWN;
}

/* Such a fuzzer goes on writing the file itself, since we do not know its limits. */
static void follow_settings(struct input *self, const struct fuzzer *fuzzer) {
  struct fuzzer_options options = {0};
  cx_format(options.file, "%s", fuzzer->named_input ?: "");
  if (options.file[0] && find_path(self, &options, ""))
    self->route = find_named_route(fuzzer, &self->file);
}

void input_find_route(void) {
  struct input *self = afl()->input = cx_allocate(sizeof *self, false);
  struct fuzzer_options options;
  if (self && afl()->fuzzer.is_other) follow_settings(self, &afl()->fuzzer);
  if (!self || afl()->fuzzer.is_other || !afl()->fuzzer.out_folder[0] ||
      !fuzzer_read_options(&options))
    return;
  /* afl-fuzz 4.04 ignores the variable when it resumes a campaign. */
  const char *folders[] = {afl_variable("AFL_TMPDIR"), afl()->fuzzer.out_folder};
  for (size_t i = 0; i < CX_COUNT(folders) && self->route == ROUTE_UNKNOWN; i++)
    if (folders[i] && find_path(self, &options, folders[i])) self->route = find_route(self);
  /* afl-fuzz 4 feeds a second binary only in the way that the main binary has chosen. */
  self->may_ask = self->route != ROUTE_UNKNOWN && afl_variable("__AFL_SHM_FUZZ_ID") &&
                  !options.has_other_binary && afl()->fuzzer.role == SERVER_MAIN &&
                  !mutators_may_deliver() && !options.has_large_inputs && cx_uses(CX_SHARED_INPUT);
}

static long open_file(const struct input *self) {
  return cx_open(self->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
}

static bool has_room(void) { return cx_limit(RLIMIT_FSIZE) >= AFL_MAX_INPUT; }

/* With a bad descriptor and no path they do nothing, unless something blocks them. */
static bool has_delivery_calls(void) {
  static const short numbers[] = {SYS_ftruncate, SYS_lseek, SYS_lstat, SYS_pwrite64, SYS_unlink};
  for (size_t i = 0; i < CX_COUNT(numbers); i++) {
    long result = cx_any_syscall(numbers[i], -1, 0, 0, 0, 0, 0);
    if (result != -EBADF && result != -EFAULT) return false;
  }
  return true;
}

/* AFL++ gives up if it cannot, as after the program has changed its user or its root. */
static bool can_attach(void) {
  const char *id = afl_variable("__AFL_SHM_FUZZ_ID");
  char path[128];
  cx_format(path, "/dev/shm%s", id);
  if (*id == '/') return cx_sys(faccessat2, AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) == 0;
  long place = cx_sys(shmat, cx_parse(&id, 10), NULL, 0);
  if (!cx_failed(place)) cx_sys(shmdt, place);
  return !cx_failed(place);
}

void input_choose(void) {
  struct input *self = input();
  struct stat now = {0};
  if (!self) return;
  self->last_size = cx_allocate(sizeof *self->last_size, true);
  /* A program that reads shared memory itself does so without a call that we could see. One that
   * has moved its standard input may read it under any number. */
  if (__afl_sharedmem_fuzzing || (self->route == ROUTE_STDIN &&
                                  (cx_sys(fstat, 0, &now) < 0 || !cx_same_file(&now, &self->file))))
    self->route = ROUTE_UNKNOWN;
  if (!self->may_ask || self->route == ROUTE_UNKNOWN || !has_room() || !can_attach() ||
      !has_delivery_calls())
    return;
  self->fd = (int)cx_hide_fd(self->route == ROUTE_STDIN ? cx_sys(dup, 0) : open_file(self));
  self->asked = self->fd >= 0 && cx_sys(fstat, self->fd, &self->file) == 0 &&
                S_ISREG(self->file.st_mode) && self->file.st_nlink == 1;
  __afl_sharedmem_fuzzing = self->asked;
}

void input_move_aside(void) {
  if (!input_is_copied()) return;
  struct cx_range old = cx_mapping_around((uintptr_t)__afl_fuzz_len);
  size_t size = cx_size(old);
  uint8_t *place =
      old.start == (uintptr_t)__afl_fuzz_len ? cx_allocate(cx_page_up(size), true) : NULL;
  if (!place ||
      cx_failed(cx_sys(mremap, old.start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place)))
    return;
  __afl_fuzz_ptr = place + ((uintptr_t)__afl_fuzz_ptr - old.start);
  __afl_fuzz_len = (uint32_t *)place;
}

bool input_identify(struct stat *file) {
  const struct input *self = input();
  if (!self || self->route == ROUTE_UNKNOWN) return false;
  return (self->route == ROUTE_STDIN ? cx_sys(fstat, 0, file) : cx_sys(stat, self->path, file)) ==
         0;
}

const char *input_path(void) {
  return input() && input()->route == ROUTE_FILE ? input()->path : NULL;
}

/* The fuzzer may have declined. */
bool input_is_copied(void) { return input() && input()->asked && __afl_fuzz_ptr; }

void input_describe(struct cx_input *described) {
  described->path = input()->route == ROUTE_FILE ? input()->spelling : NULL;
  described->data = __afl_fuzz_ptr;
  described->size = CX_MIN(*__afl_fuzz_len, (uint32_t)AFL_MAX_INPUT);
}

const void *input_map(void) { return __afl_fuzz_ptr; }

bool input_is_copied_to_stdin(void) { return input_is_copied() && input()->route == ROUTE_STDIN; }

struct holding {
  struct stat file;
  char inode[24]; /* as it stands in /proc/self/maps */
  bool on_stdin, by_fd, by_mapping, has_read;
};

static void look_at_fd(int fd, void *context) {
  struct holding *holding = context;
  struct stat info = {0};
  if (cx_fd_is_hidden(fd) || cx_sys(fstat, fd, &info) < 0 || !cx_same_file(&info, &holding->file))
    return;
  *(fd == 0 && input()->route == ROUTE_STDIN ? &holding->on_stdin : &holding->by_fd) = true;
  holding->has_read |= cx_sys(lseek, fd, 0, SEEK_CUR) > 0;
}

static void look_at_mapping(const char *line, void *context) {
  struct holding *holding = context;
  holding->by_mapping |= cx_find(line, holding->inode) && !cx_find(line, " /SYSV");
}

static struct holding find_holding(void) {
  const struct input *self = input();
  struct holding holding = {0};
  if (!self || self->route == ROUTE_UNKNOWN) return holding;
  holding.file = self->file;
  if (self->route == ROUTE_FILE && !input_identify(&holding.file)) return holding;
  cx_format(holding.inode, " %lu ", holding.file.st_ino);
  cx_each_fd("/proc/self/fd", look_at_fd, &holding);
  cx_each_line("/proc/self/maps", look_at_mapping, &holding);
  return holding;
}

bool input_is_mapped(void) { return find_holding().by_mapping; }

bool input_has_one_way_in(void) {
  struct holding holding = find_holding();
  return !holding.by_fd && !holding.by_mapping &&
         holding.on_stdin == (input()->route == ROUTE_STDIN);
}

const char *input_obstacle(void) {
  struct holding holding = find_holding();
  bool by_path = input() && input()->route == ROUTE_FILE;
  if (holding.has_read) return "has begun to read its input";
  if (!input_is_copied())
    return by_path && (holding.by_fd || holding.by_mapping) ? "has opened its input file" : NULL;
  if (by_path && cx_sys(access, input()->path, W_OK) < 0) return "cannot write its input file";
  return has_room() ? NULL : "has limited the size of files";
}

static bool is_as_we_left_it(const struct stat *now, const struct stat *then) {
  return cx_same_file(now, then) && now->st_mode == then->st_mode &&
         now->st_nlink == then->st_nlink && now->st_uid == then->st_uid &&
         now->st_gid == then->st_gid;
}

/* Under the fork server each run has a new file, whatever the last one did to its own. */
static long look_after_file(struct input *self, struct stat *now) {
  if (cx_sys(lstat, self->path, now) == 0 && is_as_we_left_it(now, &self->file)) return 0;
  cx_sys(unlink, self->path);
  long fd = open_file(self);
  if (!cx_replace_hidden_fd(self->fd, fd)) return fd < 0 ? fd : -EMFILE;
  long result = cx_sys(fstat, self->fd, now);
  self->file = *now;
  return result;
}

/* The fuzzer leaves the tail of earlier inputs there, which a program that reads too far would see.
 * Another server may have had a longer one than the last that we know of. */
static void clear_tail(size_t *last_size) {
  enum { STEP = 256 };
  static const uint8_t zeros[STEP];
  size_t size = CX_MIN(*__afl_fuzz_len, (uint32_t)AFL_MAX_INPUT), end = CX_MAX(*last_size, size);
  for (size_t more = 0; (more = CX_MIN(AFL_MAX_INPUT - end, (size_t)STEP)) &&
                        cx_common(__afl_fuzz_ptr + end, zeros, more) < more;)
    end += more;
  if (end > size) cx_zero(__afl_fuzz_ptr + size, end - size);
  *last_size = size;
}

long input_deliver(void) {
  struct input *self = input();
  if (!self) return 0;
  if (self->last_size && __afl_fuzz_ptr && !self->asked) clear_tail(self->last_size);
  if (!input_is_copied()) return 0;
  if (cx_take_file_marks()) input_discard_file();
  struct stat now = {0};
  long result =
      self->route == ROUTE_FILE ? look_after_file(self, &now) : cx_sys(fstat, self->fd, &now);
  long size = CX_MIN(*__afl_fuzz_len, (uint32_t)AFL_MAX_INPUT);
  if (result >= 0 && (now.st_size > size || self->must_truncate))
    result = cx_sys(ftruncate, self->fd, size);
  self->must_truncate = false;
  for (long done = 0; result >= 0 && done < size; done += result)
    result = cx_sys(pwrite64, self->fd, __afl_fuzz_ptr + done, size - done, done);
  if (result >= 0 && self->route == ROUTE_STDIN) result = cx_sys(lseek, self->fd, 0, SEEK_SET);
  return CX_MIN(result, 0);
}

bool input_was_read(void) {
  return (__afl_fuzz_ptr && !input_is_copied()) ||
         (input() && input()->route == ROUTE_STDIN && cx_sys(lseek, 0, 0, SEEK_CUR) > 0);
}

void input_rewind(void) {
  struct stat info = {0};
  if (cx_sys(fstat, 0, &info) == 0 && S_ISREG(info.st_mode)) cx_sys(lseek, 0, 0, SEEK_SET);
}

void input_discard_file(void) {
  if (!input_is_copied()) return;
  if (input()->route == ROUTE_FILE)
    cx_sys(unlink, input()->path);
  else
    input()->must_truncate = true; /* as the fuzzer would, which clears the rest of the last page */
}
