// Reads response files as clang and ld do: words between blanks, with quotes and backslashes.

#include "afl-plugin/wrapper/response.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

// GCC's limit, which also ends a file that includes itself. The compiler reports that one.
enum { FILE_LIMIT = 2000 };

// Only a regular file is read: reading a pipe would leave nothing for the compiler.
static char *read_text(const char *path) {
  struct stat status;
  if (stat(path, &status) < 0 || !S_ISREG(status.st_mode)) return NULL;
  FILE *file = fopen(path, "re");
  if (!file) return NULL;
  char *text = NULL;
  size_t capacity = 0;
  ssize_t length = getdelim(&text, &capacity, '\0', file);
  fclose(file);
  return length < 0 ? format("%s", "") : text;
}

// Unquotes the next word in place and moves the cursor past it. Returns null at the end.
static char *next_word(char **cursor) {
  char *from = *cursor;
  while (isspace((unsigned char)*from)) from++;
  if (!*from) return NULL;

  char *word = from, *to = from, quote = 0;
  for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
    if (*from == '\\' && from[1])
      *to++ = *++from;
    else if (*from == quote)
      quote = 0;
    else if (!quote && (*from == '"' || *from == '\''))
      quote = *from;
    else
      *to++ = *from;
  }
  *cursor = *from ? from + 1 : from;
  *to = '\0';
  return word;
}

void add_expanded(struct words *words, const char *word) {
  static int files_read;
  char *text = word[0] == '@' && files_read < FILE_LIMIT ? read_text(word + 1) : NULL;
  if (!text) {
    add_word(words, word);
    return;
  }
  files_read++;
  while ((word = next_word(&text))) add_expanded(words, word);
}
