// The program under test, and starting it in the surroundings that afl-fuzz would give it.
#include "afl-plugin/cli/verify/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/verify/opens.h"
#include "afl-plugin/common/connect.h"

enum { CONTROL_FD = 198, STATUS_FD = 199, DEFAULT_MAP_BYTES = 8 << 20, ID_DIGITS = 10 };

// Let the kernel end a crashing run, and spend no time on names.
#define QUIET_SANITIZER                                                                            \
  "symbolize=0:abort_on_error=1:allocator_may_return_null=1:malloc_context_size=0:"                \
  "handle_abort=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_sigill=0"

static const char *const default_settings[][2] = {
    {"ASAN_OPTIONS", QUIET_SANITIZER ":detect_leaks=0:detect_odr_violation=0"},
    {"UBSAN_OPTIONS", QUIET_SANITIZER ":halt_on_error=1"},
    {"MSAN_OPTIONS", QUIET_SANITIZER ":exit_code=86:msan_track_origins=0"},
    {"LSAN_OPTIONS", "symbolize=0:exitcode=23:fast_unwind_on_malloc=0:print_suppressions=0"},
    {"__CLOSUREX_IN_PLACE", "1"}, // even where forking would be quicker
    {"CLOSUREX_MODE", "auto"},    // as long as "fork", so that both sides' stacks start alike
};

static char *temporary_folder, *input_file;

static bool has_marker(const char *image, size_t size, const char *marker) {
  return memmem(image, size, marker, strlen(marker) + 1) != NULL;
}

struct binary binary_examine(const char *name) {
  struct binary binary = {.path = find_program(name)};
  size_t size = 0;
  char *image = binary.path ? read_file(binary.path, SIZE_MAX / 4, &size) : NULL;
  if (!image)
    fail("cannot run %s: %s. %s", name, strerror(errno),
         strchr(name, '/') ? "Name the program that was built for fuzzing."
                           : "It is not in PATH; for one in this folder, put ./ before its name.");
  binary.persistent = has_marker(image, size, "##SIG_AFL_PERSISTENT##") || getenv("AFL_PERSISTENT");
  binary.deferred =
      has_marker(image, size, "##SIG_AFL_DEFER_FORKSRV##") || getenv("AFL_DEFER_FORKSRV");
  free(image);
  return binary;
}

const struct binary *target_binary(const struct target *target, enum side side) {
  return side == REFERENCE ? &target->reference : &target->closurex;
}

static void remove_our_files(void) {
  unlink(input_file);
  remove_tree(temporary_folder);
}

static char *choose_input_path(const char *out_dir, const char *file, const char *extension) {
  if (!file) return format("%s/.cur_input%s%s", out_dir, extension ? "." : "", extension ?: "");
  if (file[0] == '/') return copy_string(file);
  char *here = get_current_dir_name();
  if (!here) fail("cannot name the working folder: %s", strerror(errno));
  char *path = join_path(here, file);
  free(here);
  return path;
}

static size_t choose_map_capacity(void) {
  const char *setting = getenv("AFL_MAP_SIZE");
  size_t asked = setting ? count_option("AFL_MAP_SIZE", setting, 1, 1 << 29) : 0;
  return asked > DEFAULT_MAP_BYTES ? asked : DEFAULT_MAP_BYTES;
}

void target_prepare(struct target *target, char **command, const char *file,
                    const char *extension) {
  target->map_capacity = choose_map_capacity();
  target->out_dir = temporary_folder = make_temporary_folder();
  target->input_path = input_file = choose_input_path(target->out_dir, file, extension);
  atexit(remove_our_files);
  target->reads_stdin = !file;
  strings_add(&target->arguments, copy_string(command[0]));
  for (char **word = command + 1; *word; word++) {
    const char *mark = strstr(*word, "@@");
    if (mark) target->reads_stdin = false;
    strings_add(&target->arguments,
                mark ? format("%.*s%s%s", (int)(mark - *word), *word, target->input_path, mark + 2)
                     : copy_string(*word));
  }
}

void target_free(struct target *target) {
  free(target->closurex.path);
  free(target->reference.path);
  strings_free(&target->arguments);
  watch_free(&target->watch);
  for (size_t i = 0; i < target->warm_ups; i++) free(target->warm_up[i].data);
  free(target->warm_up);
  for (int stream = 0; stream < STREAMS; stream++) free(target->prelude[stream].data);
}

static int current_personality(void) { return personality(0xffffffff); }

bool target_fix_layout(struct target *target) {
  int before = current_personality();
  if (before >= 0 && before & ADDR_NO_RANDOMIZE) return false;
  bool allowed = before >= 0 && personality(before | ADDR_NO_RANDOMIZE) >= 0;
  if (allowed) personality(before);
  target->layout = allowed ? LAYOUT_FIXED : LAYOUT_UNFIXABLE;
  return allowed;
}

static void set_number(const char *name, int digits, long long value) {
  char text[24];
  snprintf(text, sizeof text, "%0*lld", digits, value);
  setenv(name, text, 1);
}

static void set_flag(const char *name, bool on) {
  if (on)
    setenv(name, "1", 1);
  else
    unsetenv(name);
}

static void set_environment(const struct target *target, enum side side,
                            const struct channels *channels) {
  for (size_t i = 0; i < COUNT_OF(default_settings); i++)
    setenv(default_settings[i][0], default_settings[i][1], 0);
  if (side != IN_PLACE) setenv("CLOSUREX_MODE", "fork", 1);
  const char *preload = getenv("AFL_PRELOAD");
  if (preload) setenv("LD_PRELOAD", preload, 1);
  if (!getenv("LD_BIND_LAZY")) setenv("LD_BIND_NOW", "1", 1);
  if (target->watch.shown) setenv("__CLOSUREX_WRITTEN", target->watch.shown, 1);
  if (target_is_daemon()) setenv(CONNECT_MARK_RUNS, "1", 1);
  unsetenv("AFL_TMPDIR");
  setenv("__AFL_OUT_DIR", target->out_dir, 1);
  set_number("AFL_MAP_SIZE", 1, (long long)target->map_capacity);
  // At a fixed width, because the size of the environment moves the stack.
  set_number("__AFL_SHM_ID", ID_DIGITS, channels->map_id);
  set_number("__AFL_SHM_FUZZ_ID", ID_DIGITS, channels->testcase_id);
  set_flag("__AFL_PERSISTENT", target_binary(target, side)->persistent);
  set_flag("__AFL_DEFER_FORKSRV", target_binary(target, side)->deferred);
}

static bool connect_descriptors(const struct channels *channels) {
  int input = channels->input >= 0 ? channels->input : open("/dev/null", O_RDWR | O_CLOEXEC);
  return dup2(channels->output[STDERR], STDERR_FILENO) >= 0 &&
         dup2(channels->output[STDOUT], STDOUT_FILENO) >= 0 && dup2(input, STDIN_FILENO) >= 0 &&
         dup2(channels->control, CONTROL_FD) >= 0 && dup2(channels->status, STATUS_FD) >= 0;
}

pid_t target_spawn(const struct target *target, enum side side, const struct channels *channels) {
  pid_t pid = fork();
  if (pid < 0) fail("cannot start a process: %s", strerror(errno));
  if (pid > 0) return pid;
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGPIPE, SIG_DFL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (target->layout == LAYOUT_FIXED && side != REFERENCE)
    personality(current_personality() | ADDR_NO_RANDOMIZE);
  set_environment(target, side, channels);
  const char *path = target_binary(target, side)->path;
  if (connect_descriptors(channels) && (channels->opens < 0 || opens_start(channels->opens)))
    execv(path, target->arguments.items);
  dprintf(STDERR_FILENO, "cannot run %s: %s\n", path, strerror(errno));
  _exit(127);
}

bool target_is_daemon(void) {
  const char *address = getenv("CLOSUREX_CONNECT");
  return address && *address;
}
