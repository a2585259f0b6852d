// Messages, strings, word lists and child processes for the compiler wrapper.

#include "afl-plugin/wrapper/util.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_LIMIT = 32768 };

void fail(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  fputs("closurex: ", stderr);
  vfprintf(stderr, pattern, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(1);
}

char *format(const char *pattern, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, pattern);
  int length = vasprintf(&text, pattern, arguments);
  va_end(arguments);
  if (length < 0) fail("out of memory");
  return text;
}

void add_word(struct words *words, const char *word) {
  char **items = (char **)reallocarray((void *)words->items, words->count + 2, sizeof *items);
  if (!items) fail("out of memory");
  items[words->count++] = (char *)word;
  items[words->count] = NULL;
  words->items = items;
}

void add_parts(struct words *words, const char *text, const char *separators) {
  while (*(text += strspn(text, separators))) {
    size_t length = strcspn(text, separators);
    add_word(words, format("%.*s", (int)length, text));
    text += length;
  }
}

bool is_one_of(const char *word, const char *const *list) {
  for (; *list; list++)
    if (strcmp(word, *list) == 0) return true;
  return false;
}

const char *after(const char *text, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// The child's standard input is empty, because ours may hold the source to compile.
static bool spawn_into(int output, pid_t *child, char *const *command, char *const *environment) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  int error = posix_spawnp(child, command[0], &actions, NULL, command, environment);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0;
}

char *output_of(char *const *command, char *const *environment) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) < 0) fail("cannot make a pipe: %s", strerror(errno));
  pid_t child;
  bool started = spawn_into(ends[1], &child, command, environment);
  close(ends[1]);

  char text[OUTPUT_LIMIT];
  size_t size = 0;
  ssize_t got;
  while (size < sizeof text && (got = read(ends[0], text + size, sizeof text - size)) > 0)
    size += got;
  close(ends[0]);
  if (started) wait_for(child);
  return format("%.*s", (int)size, text);
}

int status_of(char *const *command) {
  pid_t child;
  int error = posix_spawnp(&child, command[0], NULL, NULL, command, environ);
  if (error) fail("cannot run %s: %s", command[0], strerror(error));
  return wait_for(child);
}
