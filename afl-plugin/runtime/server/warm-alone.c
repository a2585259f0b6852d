/* CLOSUREX_WARM_UP with no fuzzer: a replay, which begins with the warm-up inputs. */
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/warm-up.h"

/* `closurex triage` names its own copy of the input here, which we may overwrite for a while. */
#define INPUT_VARIABLE "__CLOSUREX_INPUT_FILE"

enum { SPARE_FD = 198 }; /* the fuzzer's, and so free in any target */

static struct alone {
  struct settings settings;
  const char *path; /* or null for standard input */
  unsigned done;
  struct warm_set set;
  struct sample real;
} * alone;

static _Noreturn void fail(const char *why) {
  log_message(&alone->settings, "CLOSUREX_WARM_UP cannot be used: %s", why);
  cx_exit_now(EXIT_BAD_SETTING);
}

static void write_input(struct bytes bytes) {
  if (!feed_write_file(cx_open(alone->path, O_WRONLY | O_CREAT), bytes))
    fail("the input file cannot be written");
}

static void replace_stdin(struct bytes bytes) {
  long fd = cx_sys(memfd_create, "closurex", 0);
  if (fd < 0 || cx_sys(dup2, fd, 0) < 0 || !feed_write_file(fd, bytes))
    fail("standard input cannot be replaced");
}

static void set_input_aside(void) {
  if (alone->path ? !feed_read_file(cx_open(alone->path, O_RDONLY), &alone->real)
                  : cx_sys(dup3, 0, SPARE_FD, O_CLOEXEC) < 0)
    fail("the input cannot be set aside");
}

static void bring_input_back(void) {
  if (alone->path) {
    write_input(bytes_of(&alone->real));
    return;
  }
  if (cx_sys(lseek, 0, 0, SEEK_CUR) == 0)
    log_message(&alone->settings,
                "the harness has not read the warm-up inputs, which were on its standard input. "
                "If it reads a file, use 'closurex triage' and 'closurex replay'.");
  cx_sys(dup2, SPARE_FD, 0);
  cx_sys(close, SPARE_FD);
}

static bool feed_next(void) {
  if (alone->done > alone->set.count) return false;
  if (!alone->done) set_input_aside();
  if (alone->done < alone->set.count)
    (alone->path ? write_input : replace_stdin)(warm_set_input(&alone->set, alone->done));
  else
    bring_input_back();
  alone->done++;
  return true;
}

/* The driver's buffer has zeros after the input, as the fuzzer's has. */
static bool give_next(struct bytes *input) {
  if (alone->done >= alone->set.count) return false;
  struct bytes next = warm_set_input(&alone->set, alone->done++);
  cx_zero(alone->real.bytes, alone->real.size);
  cx_copy(alone->real.bytes, next.start, alone->real.size = next.size);
  *input = bytes_of(&alone->real);
  return true;
}

void warm_alone_prepare(const struct settings *settings) {
  if (!settings->warm_up) return;
  long memory = cx_sys(mmap, NULL, sizeof *alone, CX_READ_WRITE, CX_ANONYMOUS, -1, 0);
  if (cx_failed(memory)) {
    log_message(settings, "there is no memory for the inputs of CLOSUREX_WARM_UP");
    cx_exit_now(EXIT_BAD_SETTING);
  }
  alone = (struct alone *)memory;
  alone->settings = *settings;
  alone->path = settings_find(settings, INPUT_VARIABLE);
  warm_set_load(&alone->set, settings, &alone->real);
  cx_zero(&alone->real, sizeof alone->real);
  if (!fuzzer_replay_loop(feed_next)) fail("the program's code cannot be changed in memory");
  fuzzer_replay_driver(give_next);
}
