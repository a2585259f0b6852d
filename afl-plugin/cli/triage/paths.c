// Reasoning about paths, and copying files.
#include "afl-plugin/cli/triage/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"

bool is_within(const char *path, const char *folder) {
  if (strcmp(folder, "/") == 0) return path[0] == '/';
  if (!starts_with(path, folder)) return false;
  char next = path[strlen(folder)];
  return next == '\0' || next == '/';
}

bool is_within_any(const char *path, const char *const *folders) {
  for (; folders && *folders; folders++)
    if (is_within(path, *folders)) return true;
  return false;
}

bool is_plain_relative(const char *path) {
  if (strlen(path) >= PATH_MAX) return false;
  for (const char *name = path;; name++) {
    size_t length = strcspn(name, "/");
    if (length <= 2 && strspn(name, ".") == length) return false;
    name += length;
    if (*name == '\0') return true;
  }
}

bool is_plain_absolute(const char *path) {
  return path[0] == '/' && (path[1] == '\0' || is_plain_relative(path + 1));
}

char *parent_of(const char *path) {
  const char *slash = strrchr(path, '/');
  if (!slash) return copy_string(".");
  return format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

// Sets `*rest` to what follows the part of `path` that exists.
static char *split_at_missing(const char *path, const char **rest) {
  char *head = copy_string(path);
  char *real = NULL;
  while (!(real = realpath(*head ? head : "/", NULL))) {
    char *slash = strrchr(head, '/');
    if (!slash) fail("cannot resolve %s: %s", path, strerror(errno));
    *slash = '\0';
  }
  *rest = path + strlen(head);
  *rest += strspn(*rest, "/");
  free(head);
  return real;
}

char *existing_part(const char *path) {
  const char *rest = NULL;
  return split_at_missing(path, &rest);
}

char *resolve_path(const char *path) {
  const char *rest = NULL;
  char *real = split_at_missing(path, &rest);
  char *whole = *rest ? join_path(real, rest) : copy_string(real);
  free(real);
  return whole;
}

char *absolute_from(const char *base, const char *path) {
  char *joined = path[0] == '/' ? copy_string(path) : join_path(base, path);
  char *parent = parent_of(joined);
  char *folder = resolve_path(parent);
  char *whole = is_folder(joined) ? resolve_path(joined) : join_path(folder, file_name(joined));
  free(folder);
  free(parent);
  free(joined);
  return whole;
}

size_t file_size(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

void make_folders(const char *path) {
  char *part = format("%s/", path);
  for (char *slash = strchr(part + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (!is_folder(part) && mkdir(part, 0777) != 0 && !is_folder(part))
      fail("cannot make the folder %s: %s. Choose a place that you can write to: with -o for "
           "output, or else with TMPDIR.",
           part, strerror(errno));
    *slash = '/';
  }
  free(part);
}

void copy_file(const char *from, const char *to) {
  char *parent = parent_of(to);
  make_folders(parent);
  free(parent);
  int source = open(from, O_RDONLY | O_CLOEXEC);
  if (source < 0) fail("cannot read %s: %s", from, strerror(errno));
  mode_t mode = access(from, X_OK) == 0 ? 0777 : 0666;
  int copy = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
  if (copy < 0) fail("cannot create %s: %s", to, strerror(errno));
  char block[1 << 16];
  ssize_t got = 0;
  while ((got = read(source, block, sizeof block)) > 0 && write_all(copy, block, (size_t)got)) {
  }
  if (got != 0 || close(copy) != 0) fail("cannot copy %s to %s: %s", from, to, strerror(errno));
  close(source);
}
