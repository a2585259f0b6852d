/* Takes over from AFL++'s runtime. It attaches the maps and shakes hands, so that every version of
 * both is right by construction. When it first calls fork(), with a request read, we have it. */
#include "afl-plugin/runtime/coverage.h"
#include "afl-plugin/runtime/input.h"
#include "afl-plugin/runtime/log.h"
#include "afl-plugin/runtime/plan.h"
#include "afl-plugin/runtime/prefix.h"
#include "afl-plugin/runtime/server.h"
#include "afl-plugin/runtime/stats.h"
#include "afl-plugin/runtime/wire.h"
#include "libclosurex/channels/channels.h"

extern pid_t fork(void);
extern void __tsan_init(void) __attribute__((weak));

void takeover_announce_fallback(const struct settings *settings,
                                const struct cx_obstacle *obstacle) {
  bool strict = settings->mode == MODE_STRICT;
  log_message(settings, "%s: %s. To run in place, %s.",
              strict ? "cannot restore in place, and CLOSUREX_MODE is strict"
                     : "forking for each run, at the fork server's speed",
              obstacle->reason, obstacle->cure);
  stats_write_fallback(settings, obstacle);
  if (strict) cx_exit_now(1);
}

static void leave_it_to_afl(const struct settings *settings, const struct cx_obstacle *obstacle) {
  takeover_announce_fallback(settings, obstacle);
  harness_fork_for_each_run(settings);
}

static bool suits_program(const struct settings *settings, struct cx_obstacle *obstacle) {
  if (__tsan_init)
    return cx_blocked(obstacle, "ThreadSanitizer keeps threads and state of its own", 0,
                      "build without ThreadSanitizer");
  if (!settings_find(settings, "AFL_NO_SNAPSHOT") && cx_sys(access, "/dev/afl_snapshot", 0) == 0)
    return cx_blocked(obstacle, "AFL++'s snapshot kernel module is loaded", 0,
                      "set AFL_NO_SNAPSHOT=1");
  return true;
}

static int crash_status(const struct settings *settings) {
  const char *text = settings_find(settings, "AFL_CRASH_EXITCODE");
  if (!text) return -1;
  int sign = *text == '-' ? -1 : 1;
  text += sign < 0;
  return sign * (int)cx_parse(&text, 10) & 0xff;
}

static bool create_server(const struct settings *settings, struct cx_obstacle *obstacle) {
  if (!suits_program(settings, obstacle) || !cx_state_create(obstacle)) return false;
  struct server *self = cx_allocate(sizeof *self, false);
  if (!self) return cx_out_of_memory(obstacle);
  *self = (struct server){.persistent = settings_find(settings, "__AFL_PERSISTENT"),
                          .deferred = settings_find(settings, "__AFL_DEFER_FORKSRV"),
                          .crash_status = crash_status(settings),
                          .settings = *settings};
  self->plan = cx_allocate(sizeof *self->plan + sizeof *self->tally, true);
  if (!self->plan) return cx_out_of_memory(obstacle);
  self->tally = (struct tally *)(self->plan + 1);
  cx_set_client(self);
  cx_channels_note_outsiders();
  input_find_route();
  exit_prepare();
  /* AFL++ starts its server in a constructor, or at __AFL_INIT(), which may be in a shared library.
   */
  self->afl_start = self->deferred ? __afl_manual_init : __afl_auto_init;
  cx_detour(&self->init_detour, (uintptr_t)self->afl_start, (uintptr_t)takeover_stand_in);
  return true;
}

void takeover_prepare(const struct settings *settings) {
  struct cx_obstacle obstacle = {"CLOSUREX_MODE is fork", "unset CLOSUREX_MODE"};
  replay_notes_write(settings);
  if (settings->mode == MODE_FORK)
    stats_write_fallback(settings, &obstacle);
  else if (!create_server(settings, &obstacle))
    leave_it_to_afl(settings, &obstacle);
}

static void prepare_origin(void *ready) {
  struct server *self = server();
  struct cx_obstacle obstacle;
  if (!cx_origin_prepare(&obstacle) || !wire_prepare(&obstacle) ||
      !(coverage_prepare() || cx_out_of_memory(&obstacle))) {
    leave_it_to_afl(&self->settings, &obstacle);
    return;
  }
  cx_leave_fd_to_caller(0);
  input_choose();
  prefix_prepare();
  plan_prepare();
  struct cx_detour loop;
  /* After 4.04c, AFL++'s loop stops the process even if the fuzzer does not expect a loop. */
  if (self->persistent || &__afl_connected)
    cx_detour(&loop, (uintptr_t)__afl_persistent_loop, (uintptr_t)harness_next_iteration);
  /* Whatever `fork` stands for here, the program's own or a preloaded one, AFL++ calls the same. */
  cx_detour(&self->fork_detour, (uintptr_t)fork, (uintptr_t)origin_serve);
  *(bool *)ready = true;
}

void takeover_before_handshake(void) {
  struct server *self = server();
  self->handed_over = true;
  cx_detour_undo(&self->init_detour);
  if (!__afl_already_initialized_forkserver) cx_work_aside(prepare_origin, &self->is_ready);
  if (!self->is_ready) cx_close_hidden_fds();
}

void takeover_after_handshake(void) {
  struct server *self = server();
  if (self->is_child) {
    plan_follow();
  } else if (self->is_ready) { /* nobody shook hands, so this is a single, ordinary run */
    cx_detour_undo(&self->fork_detour);
    cx_close_hidden_fds();
    self->plan->child = CHILD_ORDINARY;
  } else {
    cx_set_client(NULL);
  }
}

void takeover_start(void) {
  if (server() && !server()->handed_over && !server()->deferred) takeover_stand_in();
}
