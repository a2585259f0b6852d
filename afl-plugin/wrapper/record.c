// Puts together the section .closurex.build: `key=value` strings, each ended by a NUL.
//
// Binaries get passed around, and builds should be reproducible, so the record holds no time, no
// path and no macro definition.

#include "afl-plugin/wrapper/record.h"

#include "afl-plugin/wrapper/object.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Above the descriptors that make and shells give a meaning to.
enum { LOWEST_DESCRIPTOR = 16 };

// Saves starting git for every link of a build from a tarball.
static bool is_in_checkout(void) {
  char folder[PATH_MAX];
  if (!getcwd(folder, sizeof folder)) return false;
  while (access(format("%s/.git", folder), F_OK) < 0) {
    char *slash = strrchr(folder, '/');
    if (!slash) return false;
    *slash = '\0';
  }
  return true;
}

static void add_commit(struct words *values) {
  if (!is_in_checkout()) return;
  char *commit = output_of((char *[]){"git", "rev-parse", "-q", "--verify", "HEAD", NULL}, environ);
  int length = (int)strspn(commit, "0123456789abcdef");
  if (commit[length] == '\n') add_word(values, format("%.*s", length, commit));
}

static bool shapes_code(const char *option) {
  if (strchr(option, '/') || strstr(option, "-map=") || strstr(option, "-seed=")) return false;
  return after(option, "-O") || after(option, "-f") || after(option, "-g") || after(option, "-m") ||
         after(option, "-std") || after(option, "-static") || after(option, "--afl") ||
         IS_ONE_OF(option, "-pie", "-no-pie", "-pthread", "--coverage");
}

static void remove_word(struct words *words, const char *word) {
  size_t kept = 0;
  for (size_t i = 0; i < words->count; i++)
    if (strcmp(words->items[i], word) != 0) words->items[kept++] = words->items[i];
  words->count = kept;
}

static void switch_sanitizers(struct words *active, const char *list, bool on) {
  struct words names = {0};
  add_parts(&names, list, ",");
  for (size_t i = 0; i < names.count; i++) {
    if (strcmp(names.items[i], "all") == 0) active->count = 0;
    remove_word(active, names.items[i]);
    if (on && !after(names.items[i], "fuzzer")) add_word(active, names.items[i]);
  }
}

static void add_sanitizers(struct words *active, const struct words *options) {
  static const char *const variables[][2] = {
      {"AFL_USE_ASAN", "address"}, {"AFL_USE_MSAN", "memory"}, {"AFL_USE_UBSAN", "undefined"},
      {"AFL_USE_TSAN", "thread"},  {"AFL_USE_LSAN", "leak"},   {"AFL_USE_CFISAN", "cfi"}};
  for (size_t i = 0; i < options->count; i++) {
    const char *on = after(options->items[i], "-fsanitize=");
    const char *off = after(options->items[i], "-fno-sanitize=");
    if (on || off) switch_sanitizers(active, on ? on : off, on != NULL);
  }
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
    if (getenv(variables[i][0])) switch_sanitizers(active, variables[i][1], true);
}

static void put_field(FILE *record, const char *key, const struct words *values, char separator) {
  fprintf(record, "%s=", key);
  for (size_t i = 0; i < values->count; i++) {
    if (i > 0) fputc(separator, record);
    fputs(values->items[i], record);
  }
  fputc('\0', record);
}

static void put_fields(FILE *record, const struct words *options, const char *compiler) {
  struct words commit = {0}, flags = {0}, sanitizers = {0};
  add_commit(&commit);
  for (size_t i = 0; i < options->count; i++)
    if (shapes_code(options->items[i])) add_word(&flags, options->items[i]);
  add_sanitizers(&sanitizers, options);

  put_field(record, "commit", &commit, ' ');
  fprintf(record, "compiler=%s%c", compiler, '\0');
  put_field(record, "flags", &flags, ' ');
  put_field(record, "sanitizers", &sanitizers, ',');
}

// A file in memory needs no cleaning up, so the wrapper can become the compiler. The path goes
// through our own pid, in case a program on the way to the linker closes descriptors.
static int open_in_memory(char **path) {
  int first = memfd_create("closurex-build", MFD_CLOEXEC);
  int descriptor = first < 0 ? -1 : fcntl(first, F_DUPFD, LOWEST_DESCRIPTOR);
  char self[PATH_MAX];
  if (descriptor < 0 || !realpath("/proc/self", self))
    fail("cannot make a file in memory for the build record: %s", strerror(errno));
  *path = format("%s/fd/%d", self, descriptor);
  return descriptor;
}

// A build system that tracks the linker's inputs would link again and again if one vanished,
// or looked newer than the start of the link.
static int open_beside(const char *dependency_file, char **path) {
  *path = format("%s.closurex.o", dependency_file);
  return open(*path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

char *write_build_record(const struct request *request, const char *compiler) {
  char *text, *path;
  size_t size;
  FILE *record = open_memstream(&text, &size);
  if (!record) fail("out of memory");
  put_fields(record, &request->options, compiler);
  if (fclose(record) != 0) fail("out of memory");

  const char *list = request->dependency_file;
  int descriptor = list && !after(list, "/dev/") ? open_beside(list, &path) : open_in_memory(&path);
  if (descriptor < 0 || !write_record_object(descriptor, text, size))
    fail("cannot write the build record %s: %s", path, strerror(errno));
  futimens(descriptor, (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}});
  return path;
}
