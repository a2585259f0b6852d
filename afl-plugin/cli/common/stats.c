// Files of `key : value` lines: fuzzer_stats and closurex_stats.
#include "afl-plugin/cli/common/stats.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/common/text.h"

enum { STATS_LIMIT = 4 << 20 };

static char *trimmed(const char *text) {
  while (isspace((unsigned char)*text)) text++;
  size_t length = strlen(text);
  while (length && isspace((unsigned char)text[length - 1])) length--;
  return format("%.*s", (int)length, text);
}

static void parse(char *text, struct stats *stats) {
  text += byte_order_mark_length(text);
  while (text) {
    char *value = strsep(&text, "\n");
    const char *key = strsep(&value, ":");
    if (!value) continue;
    strings_add(&stats->keys, trimmed(key));
    strings_add(&stats->values, trimmed(value));
  }
}

void fail_damaged(const struct stats *stats, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  char *problem = format_list(pattern, arguments);
  va_end(arguments);
  fail("%s is damaged: %.200s\nWas it edited, or copied in part? Copy it again, or delete it; "
       "a resumed campaign writes a new one.",
       stats->path, problem);
}

bool stats_read(const char *folder, const char *name, struct stats *stats) {
  *stats = (struct stats){.path = join_path(folder, name)};
  size_t size = 0;
  char *text = read_file(stats->path, STATS_LIMIT, &size);
  if (!text && errno != ENOENT) fail("cannot read %s: %s", stats->path, strerror(errno));
  if (!text) {
    stats_free(stats);
    return false;
  }
  if (strlen(text) != size) fail_damaged(stats, "it holds NUL bytes, as UTF-16 does");
  parse(text, stats);
  free(text);
  return true;
}

void stats_free(struct stats *stats) {
  free(stats->path);
  stats->path = NULL;
  strings_free(&stats->keys);
  strings_free(&stats->values);
}

bool stats_has(const struct stats *stats, const char *key) {
  return strings_contain(&stats->keys, key);
}

const char *stats_text(const struct stats *stats, const char *key) {
  for (size_t i = 0; i < stats->keys.count; i++)
    if (strcmp(stats->keys.items[i], key) == 0) return stats->values.items[i];
  return "";
}

static _Noreturn void fail_not_a_number(const struct stats *stats, const char *key) {
  fail_damaged(stats, "%s is '%s', not a number", key, stats_text(stats, key));
}

uint64_t stats_count(const struct stats *stats, const char *key) {
  uint64_t count = 0;
  if (stats_has(stats, key) && !parse_count(stats_text(stats, key), &count))
    fail_not_a_number(stats, key);
  return count;
}

double stats_decimal(const struct stats *stats, const char *key) {
  double decimal = 0;
  if (stats_has(stats, key) && !parse_decimal(stats_text(stats, key), &decimal))
    fail_not_a_number(stats, key);
  return decimal;
}
