/* The ways in. With no fuzzer attached they only check the settings and apply a seed. */
#include "afl-plugin/runtime/limits.h"
#include "afl-plugin/runtime/log.h"
#include "afl-plugin/runtime/server.h"
#include "libclosurex/seed/seed.h"

typedef void initialiser(int, char **, char **);

/* The RenameMain pass puts a call of this in front of main. As a rule AFL++'s constructor has come
 * first, and the server is ours already. */
__attribute__((visibility("default"))) void __closurex_enter(void) { takeover_start(); }

static void apply_seed(const struct settings *settings) {
  long result = cx_seed_install(settings->seed);
  if (result == 0) return;
  log_message(settings,
              "CLOSUREX_SEED cannot change libc's code in memory: %s. Allow writes to "
              "/proc/self/mem for this program, or unset CLOSUREX_SEED.",
              cx_error_text(result));
  cx_exit_now(EXIT_BAD_SETTING);
}

__attribute__((noinline)) static void prepare(void *arguments) {
  struct settings settings;
  char **argv = arguments, **environment = argv;
  while (*environment++) continue;
  settings_read(&settings, argv, environment);
  if (settings.is_seeded) apply_seed(&settings);
  if (settings.fuzzing) takeover_prepare(&settings);
  limits_prepare(&settings);
}

/* Runs before the constructors of the program and of its libraries. It keeps off the program's
 * stack, where it would change what uninitialised variables hold. */
static void before_constructors(int argc, char **argv, char **environment) {
  enum { STACK_SIZE = 128 * 1024 };
  (void)argc;
  (void)environment;
  long stack = cx_sys(mmap, NULL, STACK_SIZE, CX_READ_WRITE, CX_ANONYMOUS, -1, 0);
  if (cx_failed(stack)) {
    prepare(argv);
    return;
  }
  cx_call_on_stack(prepare, argv, (char *)stack + STACK_SIZE);
  cx_sys(munmap, stack, STACK_SIZE);
}

/* Runs after AFL++ has attached its maps (priority 3), and before it can start its server (5). */
static void start_early(int argc, char **argv, char **environment) {
  (void)argc;
  (void)argv;
  (void)environment;
  if (server() && settings_find(&server()->settings, "AFL_EARLY_FORKSERVER")) takeover_start();
}

__attribute__((used, section(".preinit_array"))) static initialiser *first = before_constructors;
__attribute__((used, section(".init_array.00004"))) static initialiser *second = start_early;
