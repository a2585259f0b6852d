/* Reads the fuzzer's options from /proc. */
#include <sys/shm.h>

#include "afl-plugin/runtime/afl.h"
#include "afl-plugin/runtime/fuzzer.h"
#include "libclosurex/os.h"
#include "libclosurex/text.h"

/* afl-fuzz's options that take a value, in any version. */
static const char with_value[] = "abBceEfFgGiIlLmMoKpPsStTVwx";

enum { ANCESTORS = 16, LINE_SIZE = 8192, SEGMENT_SLACK = 65536 };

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
    if (*letter == 'c') options->has_other_binary |= !cx_equal(value, "-");
    if (*letter == 'w') options->has_other_binary = true;
    if (*letter == 'G') options->has_large_inputs |= cx_parse(&value, 10) > AFL_MAX_INPUT;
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

/* The System V segment whose id the variable holds. */
static bool describe_segment(const struct settings *settings, const char *name,
                             struct shmid_ds *segment) {
  const char *text = settings_find(settings, name);
  if (!text || !*text) return false;
  long id = (long)cx_parse(&text, 10);
  return !*text && cx_sys(shmctl, id, IPC_STAT, segment) == 0;
}

/* Scripts may stand between the fuzzer and us. It is the ancestor that made the coverage map or,
 * where maps do not tell, has afl-fuzz's name. Returns 0 if there is none. */
static long find_fuzzer(const struct settings *settings, char *text) {
  struct shmid_ds map = {0};
  describe_segment(settings, "__AFL_SHM_ID", &map);
  long pid = cx_sys(getppid);
  for (int i = 0; i < ANCESTORS && read_about(pid, "status", text) > 0; i++) {
    const char *at = cx_find(text, "\nPPid:");
    if (pid == map.shm_cpid || cx_after(text, "Name:\tafl-fuzz")) return pid;
    if (!at) break;
    at += cx_length("\nPPid:");
    pid = (long)cx_parse(&at, 10);
  }
  return 0;
}

/* Besides -G, a variable allows them, and so does building AFL++ with a higher MAX_FILE. */
static bool allows_large_inputs(const struct settings *settings) {
  struct shmid_ds input = {0};
  const char *limit = settings_find(settings, "AFL_INPUT_LEN_MAX");
  describe_segment(settings, "__AFL_SHM_FUZZ_ID", &input);
  return input.shm_segsz > AFL_MAX_INPUT + SEGMENT_SLACK ||
         (limit && cx_parse(&limit, 10) > AFL_MAX_INPUT);
}

bool fuzzer_read_options(const struct settings *settings, struct fuzzer_options *options) {
  char text[LINE_SIZE];
  *options = (struct fuzzer_options){.has_large_inputs = allows_large_inputs(settings)};
  long length = read_about(find_fuzzer(settings, text), "cmdline", text);
  return length > 0 && parse(text, text + length, options);
}
