/* See resolve.h. The kernel cannot do this for us: a name may be missing, and /proc/self, where
 * /dev/stdout and /dev/fd lead, must be the caller. */
#include "libclosurex/rollback/resolve.h"

enum { MOST_LINKS = 40 };

struct walk {
  char process[32]; /* its folder in /proc */
  char rest[2 * PATH_MAX], root[PATH_MAX];
  const char *next; /* in `rest` */
  size_t length;    /* of the target's path so far; 0 for "/" */
  bool knows_root;
};

static long look(const char *path, struct stat *file) {
  *file = (struct stat){0};
  return cx_sys(newfstatat, AT_FDCWD, path, file, AT_SYMLINK_NOFOLLOW);
}

static long read_link(const char *link, char path[PATH_MAX]) {
  int folder = cx_folder_of(&link);
  long length = cx_sys(readlinkat, folder, link, path, PATH_MAX - 1);
  path[CX_MAX(length, 0)] = '\0';
  return length == PATH_MAX - 1 ? -ENAMETOOLONG : length;
}

static bool is_named(const struct cx_target *target) {
  struct stat named;
  return *target->path == '/' && look(target->path, &named) == 0 &&
         cx_same_file(&named, &target->file);
}

/* A descriptor's name stays marked as deleted after the file has been put back. */
long cx_resolve_link(const char *link, struct cx_target *target) {
  static const char mark[] = " (deleted)";
  target->file = (struct stat){0};
  target->path[0] = '\0';
  target->is_out_of_reach = false;
  long result = cx_stat(link, &target->file);
  if (result < 0) return result == -ENOENT ? 0 : CX_NO_PATH;
  long length = read_link(link, target->path);
  if (length >= 0 && is_named(target)) return 0;
  char *end = target->path + CX_MAX(length - (long)cx_length(mark), 0);
  bool is_deleted = length >= 0 && cx_equal(end, mark);
  target->is_out_of_reach = !is_deleted && (length < 0 || *target->path == '/');
  if (is_deleted) *end = '\0';
  if (!is_deleted || !is_named(target)) target->path[0] = '\0';
  return 0;
}

static void set_path(struct walk *walk, struct cx_target *target, const char *path) {
  if (path != target->path) cx_format(target->path, "%s", path);
  walk->length = cx_equal(path, "/") ? 0 : cx_length(path);
  target->path[walk->length] = '\0';
}

static long find_root(struct walk *walk) {
  char link[48];
  if (walk->knows_root) return 0;
  walk->knows_root = true;
  cx_format(link, "%s/root", walk->process);
  long length = read_link(link, walk->root);
  if (length == 1) walk->root[0] = '\0';
  return length < 0 && length != -ENOENT ? CX_NO_PATH : CX_MIN(length, 0);
}

static long go_to_root(struct walk *walk, struct cx_target *target) {
  long result = find_root(walk);
  set_path(walk, target, walk->root);
  return result;
}

static void go_up(struct walk *walk, struct cx_target *target) {
  walk->length = CX_MAX(cx_last_name(target->path) - target->path, 1) - 1;
  target->path[walk->length] = '\0';
}

/* These return 1 if the walk is over. A deleted folder is empty, but still has a parent. */
static long jump(struct walk *walk, const char *link, struct cx_target *target) {
  long result = cx_resolve_link(link, target);
  if (result < 0) return result;
  if (target->path[0]) {
    set_path(walk, target, target->path);
    return 0;
  }
  return S_ISDIR(target->file.st_mode) && (target->is_out_of_reach || cx_find(walk->next, ".."))
             ? CX_NO_PATH
             : 1;
}

static long follow(struct walk *walk, struct cx_target *target) {
  char text[sizeof walk->rest];
  if (cx_equal(target->path, "/proc/self") || cx_equal(target->path, "/proc/thread-self")) {
    set_path(walk, target, walk->process);
    return 0;
  }
  const char *owner = cx_after(target->path, "/proc/");
  if (owner && (cx_after(owner, "self/") || cx_parse(&owner, 10))) {
    cx_format(text, "%s", target->path);
    return jump(walk, text, target);
  }
  long length = read_link(target->path, text);
  if (length < 0) return length;
  if (length + cx_length(walk->next) >= sizeof text) return CX_NO_PATH;
  cx_append(text, sizeof text, "%s", walk->next);
  cx_format(walk->rest, "%s", text);
  walk->next = walk->rest;
  go_up(walk, target);
  return *text == '/' ? go_to_root(walk, target) : 0;
}

static long step(struct walk *walk, struct cx_target *target, int how, int *links) {
  const char *name = walk->next;
  while (*walk->next && *walk->next != '/') walk->next++;
  size_t size = walk->next - name;
  const char *after = walk->next;
  while (*after == '/') after++;
  if (size <= 2 && name[0] == '.' && name[size - 1] == '.') {
    long result = size == 2 ? find_root(walk) : 0;
    if (size == 2 && !cx_equal(target->path, walk->root)) go_up(walk, target);
    target->file.st_mode = 0;
    return result;
  }
  if (walk->length + size + 2 > PATH_MAX) return size > NAME_MAX ? -ENAMETOOLONG : CX_NO_PATH;
  target->path[walk->length++] = '/';
  cx_copy(target->path + walk->length, name, size);
  target->path[walk->length += size] = '\0';
  long result = look(target->path, &target->file);
  if (S_ISLNK(target->file.st_mode) && (*walk->next || how & CX_FOLLOW)) {
    if (++*links > MOST_LINKS) return -ELOOP;
    target->file.st_mode = 0;
    return follow(walk, target);
  }
  if (result == -ENOENT && !*after) return 1;
  if (result == -ENOENT || (*after && result == 0 && !S_ISDIR(target->file.st_mode))) {
    *target = (struct cx_target){0};
    return 1;
  }
  return result;
}

static long start(struct walk *walk, const struct cx_call *call, int folder,
                  struct cx_target *target) {
  char link[64];
  if (folder == AT_FDCWD && !call->reported && cx_sys(getcwd, target->path, PATH_MAX) > 0 &&
      *target->path == '/') {
    set_path(walk, target, target->path);
    return 0;
  }
  cx_format(link, folder == AT_FDCWD ? "%s/cwd" : "%s/fd/%d", walk->process, folder);
  return jump(walk, link, target);
}

long cx_resolve(const struct cx_call *call, int folder, const char *path, int how,
                struct cx_target *target) {
  struct walk walk;
  int links = 0;
  target->path[0] = walk.root[0] = '\0';
  target->file = (struct stat){0};
  target->is_out_of_reach = false;
  if (!*path && !(how & CX_EMPTY_IS_FOLDER)) return 0;
  cx_format(walk.process, call->reported ? "/proc/%d" : "/proc/self", call->reported);
  walk.knows_root = !call->reported;
  walk.next = path;
  long result = *path == '/' && !(how & CX_FOLDER_IS_ROOT) ? go_to_root(&walk, target)
                                                           : start(&walk, call, folder, target);
  if (how & CX_FOLDER_IS_ROOT) {
    cx_format(walk.root, "%s", target->path);
    walk.knows_root = true;
  }
  while (result == 0) {
    while (*walk.next == '/') walk.next++;
    if (!*walk.next) break;
    result = step(&walk, target, how, &links);
  }
  if (result == 0 && !walk.length) cx_format(target->path, "/");
  if (result == 0 && !target->file.st_mode) result = look(target->path, &target->file);
  return CX_MIN(result, 0);
}
