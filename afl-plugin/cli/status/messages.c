// The last messages in an instance's closurex.log.
#include "afl-plugin/cli/status/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"

enum { TAIL_BYTES = 1 << 16, MOST_MESSAGES = 10 };

// Goes from the last line to the first, which is left out if it has been cut.
static struct strings distinct_lines(char *text, size_t size, bool is_cut) {
  struct strings lines = {0};
  for (char *end = text + size; end && lines.count < MOST_MESSAGES;) {
    *end = '\0';
    end = memrchr(text, '\n', (size_t)(end - text));
    char *line = end ? end + 1 : text;
    *strchrnul(line, '\r') = '\0';
    if (starts_with(line, "closurex: ")) line += strlen("closurex: ");
    if (*line && (end || !is_cut) && !strings_contain(&lines, line))
      strings_add(&lines, copy_string(line));
  }
  return lines;
}

json_t *last_messages(const char *folder) {
  static char tail[TAIL_BYTES + 1];
  json_t *messages = json_array();
  char *path = join_path(folder, "closurex.log");
  FILE *log = is_file(path) ? fopen(path, "re") : NULL;
  free(path);
  if (!log) return messages;
  bool is_cut = fseek(log, -TAIL_BYTES, SEEK_END) == 0;
  struct strings lines = distinct_lines(tail, fread(tail, 1, TAIL_BYTES, log), is_cut);
  fclose(log);
  for (size_t i = 0; i < lines.count; i++)
    json_array_insert_new(messages, 0, json_text(lines.items[i]));
  strings_free(&lines);
  return messages;
}
