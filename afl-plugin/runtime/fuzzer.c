/* Reads the fuzzer's options from /proc. */
#include "afl-plugin/runtime/fuzzer.h"
#include "afl-plugin/runtime/afl.h"
#include "libclosurex/os.h"
#include "libclosurex/text.h"

/* afl-fuzz's options that take a value, in any version. */
static const char with_value[] = "abBceEfFgGiIlLmMoKpPsStTVwx";

enum { ANCESTORS = 4, LINE_SIZE = 8192 };

static bool takes_value(char letter) { return cx_find(with_value, (char[]){letter, '\0'}); }

static const char *next_word(const char *word) { return word + cx_length(word) + 1; }

/* False if the options go on past what was read. */
static bool parse(const char *line, const char *end, struct fuzzer_options *options) {
  for (const char *word = next_word(line); word < end; word = next_word(word)) {
    if (word[0] != '-' || word[1] == '-') return true;
    const char *letter = word + 1;
    while (*letter && !takes_value(*letter)) letter++;
    if (!*letter) continue;
    const char *value = letter[1] ? letter + 1 : (word = next_word(word));
    if (value >= end) break;
    if (*letter == 'c') options->has_cmplog = !cx_equal(value, "-");
    if (*letter == 'G') options->has_large_inputs = cx_parse(&value, 10) > AFL_MAX_INPUT;
    if (*letter == 'e') cx_format(options->extension, ".%s", value);
    if (*letter == 'f') cx_format(options->file, "%s", value);
  }
  return end - line < LINE_SIZE - 1;
}

static long read_about(long pid, const char *name, char *text) {
  char path[48];
  cx_format(path, "/proc/%ld/%s", pid, name);
  return cx_read_file(path, text, LINE_SIZE);
}

/* A script may stand between afl-fuzz and us. If no ancestor has its name, it is our parent. */
static long find_fuzzer(char *text) {
  long parent = cx_sys(getppid), pid = parent;
  for (int i = 0; i < ANCESTORS && read_about(pid, "status", text) > 0; i++) {
    const char *at = cx_find(text, "\nPPid:");
    if (cx_after(text, "Name:\tafl-fuzz")) return pid;
    if (!at) break;
    at += cx_length("\nPPid:");
    pid = (long)cx_parse(&at, 10);
  }
  return parent;
}

bool fuzzer_read_options(struct fuzzer_options *options) {
  char text[LINE_SIZE];
  *options = (struct fuzzer_options){0};
  long length = read_about(find_fuzzer(text), "cmdline", text);
  return length > 0 && parse(text, text + length, options);
}
