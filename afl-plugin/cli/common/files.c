// Whole files and folders.
#include "afl-plugin/cli/common/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"

char *join_path(const char *folder, const char *name) {
  size_t length = strlen(folder);
  return format("%s%s%s", folder, length && folder[length - 1] == '/' ? "" : "/", name);
}

const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

bool is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_file(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

// Files in /proc report no size, so `expected` is only a first guess.
static char *read_to_end(int fd, size_t expected, size_t limit, size_t *size) {
  size_t room = expected + 1;
  size_t used = 0;
  char *data = reallocate(NULL, room + 1, 1);
  ssize_t got = 0;
  while (used <= limit && (got = TEMP_FAILURE_RETRY(read(fd, data + used, room - used))) > 0) {
    used += (size_t)got;
    if (used < room) continue;
    room = 2 * room + 4096;
    data = reallocate(data, room + 1, 1);
  }
  if (got != 0) {
    if (got > 0) errno = EFBIG;
    free(data);
    return NULL;
  }
  data[used] = '\0';
  if (size) *size = used;
  return data;
}

static void close_keeping_errno(int fd) {
  int error = errno;
  close(fd);
  errno = error;
}

static char *read_regular(int fd, size_t limit, size_t *size) {
  struct stat status;
  if (fstat(fd, &status) != 0) return NULL;
  if (S_ISREG(status.st_mode) && (size_t)status.st_size <= limit)
    return read_to_end(fd, (size_t)status.st_size, limit, size);
  if (S_ISREG(status.st_mode))
    errno = EFBIG;
  else
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  return NULL;
}

char *read_file(const char *path, size_t limit, size_t *size) {
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return NULL;
  char *data = read_regular(fd, limit, size);
  close_keeping_errno(fd);
  return data;
}

bool write_all(int fd, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
    if (wrote < 0) return false;
    done += (size_t)wrote;
  }
  return true;
}

bool write_file(const char *path, const void *data, size_t size) {
  int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (fd < 0) return false;
  if (write_all(fd, data, size)) return close(fd) == 0;
  close_keeping_errno(fd);
  return false;
}

static int is_not_dots(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_bytes(const struct dirent **left, const struct dirent **right) {
  return strcmp((*left)->d_name, (*right)->d_name);
}

bool list_folder(const char *folder, struct strings *paths) {
  struct dirent **entries = NULL;
  int count = scandir(folder, &entries, is_not_dots, by_bytes);
  if (count < 0) return false;
  for (int i = 0; i < count; i++) {
    strings_add(paths, join_path(folder, entries[i]->d_name));
    free(entries[i]);
  }
  free(entries);
  return true;
}

char *make_temporary_folder(void) {
  const char *parent = getenv("TMPDIR");
  if (!parent || !*parent) parent = "/tmp";
  char *pattern = join_path(parent, "closurex-XXXXXX");
  char *folder = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
  if (!folder)
    fail("cannot make a folder in %s: %s. Set TMPDIR to a folder that you can write to.", parent,
         strerror(errno));
  free(pattern);
  return folder;
}

// A target may leave folders that their owner cannot enter, so each is opened up first.
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded by PATH_MAX
static bool remove_on_device(const char *path, dev_t device) {
  struct stat status;
  if (lstat(path, &status) != 0) return errno == ENOENT;
  if (!S_ISDIR(status.st_mode)) return unlink(path) == 0;
  if (status.st_dev == device) {
    struct strings children = {0};
    chmod(path, S_IRWXU);
    list_folder(path, &children);
    for (size_t i = 0; i < children.count; i++) remove_on_device(children.items[i], device);
    strings_free(&children);
  }
  return rmdir(path) == 0;
}

bool remove_tree(const char *path) {
  struct stat status;
  if (lstat(path, &status) != 0) return errno == ENOENT;
  return remove_on_device(path, status.st_dev);
}

// The last part of the path stays as it is, because a program may go by the name of its link.
static char *absolute_if_executable(const char *path) {
  if (access(path, X_OK) != 0) return NULL;
  if (!is_file(path)) {
    errno = is_folder(path) ? EISDIR : EACCES;
    return NULL;
  }
  char *folder = format("%.*s.", (int)(file_name(path) - path), path);
  char *real_folder = realpath(folder, NULL);
  char *absolute = real_folder ? join_path(real_folder, file_name(path)) : NULL;
  free(real_folder);
  free(folder);
  return absolute;
}

char *find_program(const char *name) {
  if (strchr(name, '/')) return absolute_if_executable(name);
  const char *search = getenv("PATH");
  char *folders = copy_string(search ? search : "/usr/bin:/bin");
  char *found = NULL;
  for (char *rest = folders; rest && !found;) {
    const char *folder = strsep(&rest, ":");
    char *candidate = join_path(*folder ? folder : ".", name);
    found = absolute_if_executable(candidate);
    free(candidate);
  }
  free(folders);
  if (!found) errno = ENOENT;
  return found;
}
