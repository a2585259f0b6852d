/* The ways in. With no fuzzer attached they only check the settings and apply a seed. */
#include "afl-plugin/runtime/server/daemon.h"
#include "afl-plugin/runtime/server/limits.h"
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/plan.h"
#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/stats.h"
#include "afl-plugin/runtime/server/supervised.h"
#include "afl-plugin/runtime/server/warm-up.h"

extern void __tsan_init(void) __attribute__((weak));

extern char **__environ;

typedef void initialiser(int, char **, char **);

/* The RenameMain pass puts a call of this in front of main. As a rule AFL++'s constructor has come
 * first, and the server is ours already. */
__attribute__((visibility("default"))) void __closurex_enter(void) {
  fuzzer_start(false);
  daemon_start(NULL);
}

static bool is_warmed_from_outside;

/* For closurex-loader, whose loop otherwise has a count of one. */
__attribute__((visibility("default"))) int __closurex_allows_warm_up(void) {
  return server() || is_warmed_from_outside;
}

static void apply_seed(const struct settings *settings) {
  if (!cx_knows_libc()) {
    log_message(settings, "CLOSUREX_SEED needs glibc: build with that, or unset it");
    cx_exit_now(EXIT_BAD_SETTING);
  }
  long result = cx_seed_install(settings->seed);
  if (result == 0) return;
  log_message(settings,
              "CLOSUREX_SEED cannot change libc's code in memory: %s. Allow writes to "
              "/proc/self/mem for this program, or unset CLOSUREX_SEED.",
              cx_error_text(result));
  cx_exit_now(EXIT_BAD_SETTING);
}

static struct cx_outcome reason_to_fork(const struct settings *settings) {
  if (settings->mode == MODE_FORK)
    return cx_must_fork("CLOSUREX_MODE is fork", 0, "unset CLOSUREX_MODE");
  if (__tsan_init)
    return cx_must_fork("ThreadSanitizer keeps threads and state of its own", 0,
                        "build without ThreadSanitizer");
  return CX_OK;
}

/* With a reason to fork, ours stands in for AFL++'s only in order to supervise the runs. */
static struct cx_outcome create_server(const struct settings *settings, struct cx_outcome forking) {
  if (!supervised_is_wanted(settings) && !daemon_is_wanted()) CX_TRY(forking);
  CX_TRY(fuzzer_allows_takeover(&settings->fuzzer));
  CX_TRY(cx_create(forking.action ? UINT32_MAX : settings->disabled));
  CX_TRY(supervised_enable(settings));
  struct server *self = cx_allocate(sizeof *self, false);
  struct plan *plan = cx_allocate(sizeof *plan + sizeof *self->tally, true);
  CX_TRY(cx_need_memory(self && plan));
  *self = (struct server){.plan = plan, .tally = (struct tally *)(plan + 1), .settings = *settings};
  CX_TRY(fuzzer_take_over(&settings->fuzzer));
  cx_set_client(CLIENT_SERVER, self);
  if (forking.action) plan_give_up(forking);
  self->has_fallen_back = forking.action;
  exit_prepare();
  __register_atfork(NULL, NULL, origin_begin_child, NULL);
  if (settings->fuzzer.is_deferred || daemon_is_wanted()) cx_hold_on(stats_open(settings));
  return CX_OK;
}

static void take_over(const struct settings *settings) {
  struct cx_outcome forking = reason_to_fork(settings);
  replay_notes_write(settings);
  own_mutator_announce(settings);
  fuzzer_heed_rejections();
  is_warmed_from_outside =
      settings->mode == MODE_FORK && settings->warm_up; /* by closurex verify */
  struct cx_outcome obstacle = create_server(settings, forking);
  if (obstacle.action) supervised_refuse(settings, obstacle);
  if (settings->mode == MODE_FORK)
    stats_write_fallback(settings, &forking);
  else if (obstacle.action)
    fallback_to_afl(settings, obstacle);
  else if (forking.action)
    fallback_announce(settings, forking);
}

static bool is_prepared;

__attribute__((noinline)) static void prepare_with(char **argv, char **environment) {
  struct settings settings;
  is_prepared = true;
  settings_read(&settings, argv, environment);
  if (settings.is_seeded) apply_seed(&settings);
  daemon_prepare(&settings);
  if (settings.fuzzer.is_attached)
    take_over(&settings);
  else if (!own_mutator_prepare(environment))
    warm_alone_prepare(&settings);
  if (!settings.fuzzer.is_attached) supervised_run_alone(&settings);
  limits_prepare(&settings);
}

static void prepare(void *arguments) {
  char **environment = arguments;
  while (*environment++) continue;
  prepare_with(arguments, environment);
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
  /* musl skips .preinit_array, and gives a constructor no arguments. */
  static char *none[1];
  if (!is_prepared) prepare_with(none, __environ ?: none);
  fuzzer_start(true);
  daemon_start_alone();
}

__attribute__((used, section(".preinit_array"))) static initialiser *first = before_constructors;
__attribute__((used, section(".init_array.00004"))) static initialiser *second = start_early;
