/* Reads the fuzzer's options from /proc. */
#include <sys/shm.h>

#include "afl-plugin/common/afl-options.h"
#include "afl-plugin/runtime/afl/options.h"

enum { ANCESTORS = 16, LINE_SIZE = 8192, SEGMENT_SLACK = 65536 };

/* False if an option is unknown, or they go on past what was read. */
static bool parse(const char *line, const char *end, struct fuzzer_options *options) {
  struct afl_options walk = afl_options_of(line, end);
  while (afl_next_option(&walk)) {
    const char *value = walk.value;
    if (walk.letter == 'c') options->has_other_binary |= !cx_equal(value, "-");
    if (walk.letter == 'w') options->has_other_binary = true;
    if (walk.letter == 'G') options->has_large_inputs |= cx_parse(&value, 10) > AFL_MAX_INPUT;
    if (walk.letter == 'e') cx_format(options->extension, ".%s", value);
    if (walk.letter == 'f') cx_format(options->file, "%s", value);
  }
  return walk.end == AFL_END_TARGET || (walk.end == AFL_END_CUT_OFF && end - line < LINE_SIZE - 1);
}

static long read_about(long pid, const char *name, char *text) {
  char path[48];
  cx_format(path, "/proc/%ld/%s", pid, name);
  return cx_read_file(path, text, LINE_SIZE);
}

/* The System V segment whose id the variable holds. */
static bool describe_segment(const char *name, struct shmid_ds *segment) {
  const char *text = afl_variable(name);
  if (!text || !*text) return false;
  long id = (long)cx_parse(&text, 10);
  return !*text && cx_sys(shmctl, id, IPC_STAT, segment) == 0;
}

/* Scripts may stand between the fuzzer and us. It is the ancestor that made the coverage map or,
 * where maps do not tell, has afl-fuzz's name. Returns 0 if there is none. */
static long find_fuzzer(char *text) {
  struct shmid_ds map = {0};
  describe_segment("__AFL_SHM_ID", &map);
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
static bool allows_large_inputs(void) {
  struct shmid_ds input = {0};
  const char *limit = afl_variable("AFL_INPUT_LEN_MAX");
  describe_segment("__AFL_SHM_FUZZ_ID", &input);
  return input.shm_segsz > AFL_MAX_INPUT + SEGMENT_SLACK ||
         (limit && cx_parse(&limit, 10) > AFL_MAX_INPUT);
}

bool fuzzer_read_options(struct fuzzer_options *options) {
  char text[LINE_SIZE];
  *options = (struct fuzzer_options){.has_large_inputs = allows_large_inputs()};
  long length = read_about(find_fuzzer(text), "cmdline", text);
  return length > 0 && parse(text, text + length, options);
}

bool fuzzer_has_other_servers(void) {
  struct fuzzer_options options;
  return afl()->fuzzer.role != SERVER_MAIN ||
         (fuzzer_read_options(&options) && options.has_other_binary);
}
