/* Reads the dictionaries named on afl-fuzz's command line. afl-fuzz keeps its own copy in a
 * structure whose layout changes with each version, and uses it only in its own stages. */
#include "afl-plugin/mutator/dictionary.h"

#include <closurex.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>

enum { LONGEST_TOKEN = 128 };

static void add_token(struct dictionary *dictionary, const uint8_t *bytes, size_t size) {
  if (!size) return;
  dictionary->tokens = make_room(dictionary->tokens, &dictionary->room, dictionary->count + 1,
                                 sizeof *dictionary->tokens);
  struct buffer *token = &dictionary->tokens[dictionary->count++];
  *token = (struct buffer){0};
  buffer_set(token, (struct span){bytes, size});
}

/* A line is `name@level="token"`, where the name and the level are optional, or a comment.
 * Returns false if it is neither. */
static bool read_line(struct dictionary *dictionary, const char *line, long level) {
  line += strspn(line, " \t\f\v");
  if (!*line || *line == '#') return true;
  const char *text = line + strcspn(line, "\"#@");
  if (*text == '@' && strtol(text + 1, NULL, 10) > level) return true;
  text += strcspn(text, "\"#");
  if (*text != '"') return false;
  const char *end = strrchr(text++, '"');
  uint8_t token[LONGEST_TOKEN];
  size_t size = 0;
  while (text < end) {
    int byte = closurex_unescape(&text);
    if (byte < 0 || size == sizeof token) return false;
    token[size++] = (uint8_t)byte;
  }
  add_token(dictionary, token, size);
  return text == end;
}

/* Lines may end with LF, CR LF or CR. */
static void read_lines(struct dictionary *dictionary, const char *path, char *text, long level) {
  size_t unread = 0, first_unread = 0;
  for (size_t number = 1; *text; number++) {
    char *end = text + strcspn(text, "\r\n");
    char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    *end = '\0';
    if (!read_line(dictionary, text, level) && unread++ == 0) first_unread = number;
    text = next;
  }
  if (unread)
    (void)fprintf(
        stderr,
        "closurex: the mutator leaves out %zu line%s of %s, first line %zu. Write a token "
        "of up to %d bytes as name=\"text\", with \\\\, \\\" and \\xNN as escapes.\n",
        unread, unread == 1 ? "" : "s", path, first_unread, LONGEST_TOKEN);
}

/* afl-fuzz itself stops if the file cannot be opened. */
static void read_file(struct dictionary *dictionary, const char *path, long level) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  FILE *file = fopen(path, "re");
  if (!file) return;
  char *text = NULL;
  size_t room = 0;
  ssize_t size = getdelim(&text, &room, '\0', file);
  if (size > 0)
    read_lines(dictionary, path, text + (closurex_after(text, byte_order_mark) ? 3 : 0), level);
  if (size > 0 && getc(file) != EOF)
    (void)fprintf(stderr,
                  "closurex: the mutator cannot read %s beyond its first NUL byte. Is it UTF-16? "
                  "Save it as UTF-8.\n",
                  path);
  free(text);
  (void)fclose(file);
}

/* A folder holds one token a file. */
static void read_folder(struct dictionary *dictionary, DIR *folder) {
  for (const struct dirent *entry; (entry = readdir(folder));) {
    int file = openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) continue;
    uint8_t token[LONGEST_TOKEN + 1];
    ssize_t size = read(file, token, sizeof token);
    if (size > 0 && size <= LONGEST_TOKEN) add_token(dictionary, token, (size_t)size);
    close(file);
  }
}

/* The argument of -x is `path` or `path@level`. */
static void read_dictionary(struct dictionary *dictionary, char *argument) {
  char *level = strchr(argument, '@');
  if (level) *level++ = '\0';
  DIR *folder = opendir(argument);
  if (folder) {
    read_folder(dictionary, folder);
    closedir(folder);
  } else {
    read_file(dictionary, argument, level ? strtol(level, NULL, 10) : 0);
  }
}

void dictionary_load(struct dictionary *dictionary) {
  FILE *command = fopen("/proc/self/cmdline", "re");
  if (!command) return;
  char *word = NULL;
  size_t room = 0;
  while (getdelim(&word, &room, '\0', command) > 0 && strcmp(word, "--") != 0) {
    if (strncmp(word, "-x", 2) != 0) continue;
    if (word[2])
      read_dictionary(dictionary, word + 2);
    else if (getdelim(&word, &room, '\0', command) > 0)
      read_dictionary(dictionary, word);
  }
  free(word);
  (void)fclose(command);
}

void dictionary_free(struct dictionary *dictionary) {
  for (size_t i = 0; i < dictionary->count; i++) free(dictionary->tokens[i].bytes);
  free(dictionary->tokens);
}
