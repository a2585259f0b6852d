/* Fuzzers send the target's standard error to the null device. So a message also goes to the
 * fuzzer's own standard error, and to closurex.log, where it outlasts the status screen. */
#include "afl-plugin/runtime/server/log.h"

enum { PATH_SIZE = 1100 };

/* Writing past the file size limit would end the process. */
static bool write_within_limit(long fd, const char *data, size_t size) {
  struct stat info = {0};
  return cx_sys(fstat, fd, &info) == 0 &&
         (!S_ISREG(info.st_mode) || info.st_size + size <= cx_limit(RLIMIT_FSIZE)) &&
         cx_write_all((int)fd, data, size);
}

static void append_to(const char *path, int flags, const char *line) {
  struct stat info = {0}, own = {0};
  long fd = cx_open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | flags);
  if (fd < 0) return;
  cx_sys(fstat, fd, &info);
  if (cx_sys(fstat, 2, &own) < 0 || !cx_same_file(&info, &own))
    write_within_limit(fd, line, cx_length(line));
  cx_sys(close, fd);
}

void log_message(const struct settings *settings, const char *format, ...) {
  char line[1024] = "closurex: ", path[PATH_SIZE];
  va_list arguments;
  va_start(arguments, format);
  cx_append_list(line, sizeof line - 1, format, arguments);
  va_end(arguments);
  for (char *at = line; *at; at++)
    if ((unsigned char)*at < ' ') *at = '?';
  cx_append(line, sizeof line, "\n");

  write_within_limit(2, line, cx_length(line));
  cx_format(path, "%s/closurex.log", settings->fuzzer.out_folder);
  if (settings->fuzzer.out_folder[0]) append_to(path, O_CREAT, line);
  cx_format(path, "/proc/%d/fd/2", settings->fuzzer.pid);
  if (settings->fuzzer.is_attached) append_to(path, 0, line);
}

bool log_replace_file(const struct settings *settings, const char *name, const char *data,
                      size_t size) {
  char path[PATH_SIZE], draft[PATH_SIZE];
  if (!settings->fuzzer.out_folder[0]) return false;
  cx_format(path, "%s/%s", settings->fuzzer.out_folder, name);
  cx_format(draft, "%s/.%s.new", settings->fuzzer.out_folder, name);
  long fd = cx_open(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (fd < 0) return false;
  bool written = write_within_limit(fd, data, size);
  cx_sys(close, fd);
  if (written && cx_sys(rename, draft, path) == 0) return true;
  cx_sys(unlink, draft);
  return false;
}
