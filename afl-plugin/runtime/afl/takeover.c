/* Takes over from AFL++'s runtime. It attaches the maps and shakes hands, so that every version of
 * both is right by construction. When it first calls fork(), with a request read, we have it. */
#include "afl-plugin/runtime/afl/afl.h"

extern pid_t fork(void);

static const char *unless_empty(const char *text) { return text && *text ? text : NULL; }

static void find_out_folder(struct fuzzer *fuzzer) {
  const char *given = cx_variable(fuzzer->environment, "__AFL_OUT_DIR");
  if ((fuzzer->is_other = !given)) {
    fuzzer->named_input = unless_empty(cx_variable(fuzzer->environment, "CLOSUREX_INPUT_FILE"));
    given = fuzzer->named_folder =
        unless_empty(cx_variable(fuzzer->environment, "CLOSUREX_OUT_DIR"));
  }
  char *folder = fuzzer->out_folder;
  size_t room = sizeof fuzzer->out_folder;
  if (!given || (*given != '/' && cx_sys(getcwd, folder, room) < 0)) return;
  cx_append(folder, room, *given == '/' ? "%s" : "/%s", given);
  if (cx_length(folder) == room - 1) folder[0] = '\0';
}

void fuzzer_look(struct fuzzer *fuzzer, char **arguments, char **environment) {
  bool has_map = cx_variable(environment, "__AFL_SHM_ID");
  *fuzzer = (struct fuzzer){
      arguments,
      environment,
      .is_attached = has_map && !cx_variable(environment, "AFL_DISABLE_LLVM_INSTRUMENTATION") &&
                     cx_sys(fcntl, AFL_CONTROL_FD, F_GETFD) != -EBADF &&
                     cx_sys(fcntl, AFL_STATUS_FD, F_GETFD) != -EBADF,
      .is_persistent = cx_variable(environment, "__AFL_PERSISTENT"),
      .is_deferred = cx_variable(environment, "__AFL_DEFER_FORKSRV"),
      .role = cx_variable(environment, "___AFL_EINS_ZWEI_POLIZEI___") ? SERVER_CMPLOG
              : cx_variable(environment, "AFL_LLVM_ONLY_FSRV")        ? SERVER_SANITIZER
                                                                      : SERVER_MAIN};
  if (fuzzer->is_attached) fuzzer->pid = (pid_t)cx_sys(getppid);
  if (has_map) find_out_folder(fuzzer);
}

struct cx_outcome fuzzer_allows_takeover(const struct fuzzer *fuzzer) {
  if (cx_variable(fuzzer->environment, "AFL_NO_SNAPSHOT") ||
      cx_sys(access, "/dev/afl_snapshot", 0) < 0)
    return CX_OK;
  return cx_must_fork("AFL++'s snapshot kernel module is loaded", 0, "set AFL_NO_SNAPSHOT=1");
}

static void serve(void) {
  cx_patch(&afl()->fork_undo);
  server_serve();
  afl()->is_child = true;
}

static pid_t first_fork(void) {
  cx_call_without_trace(serve, afl()->start.leftovers);
  return 0;
}

static void prepare(void *unused) {
  struct afl *self = afl();
  (void)unused;
  if (!(self->is_ready = server_prepare())) return;
  /* After 4.04c, AFL++'s loop stops the process even if the fuzzer does not expect a loop. */
  if (self->fuzzer.is_persistent || &__afl_connected)
    cx_detour((uintptr_t)__afl_persistent_loop, (uintptr_t)harness_next_iteration, NULL);
  /* Whatever `fork` stands for here, the program's own or a preloaded one, AFL++ calls the same. */
  cx_detour((uintptr_t)fork, (uintptr_t)first_fork, &self->fork_undo);
}

static void before_handshake(void) {
  afl()->handed_over = true;
  cx_patch(&afl()->start_undo);
  if (!__afl_already_initialized_forkserver) cx_work_aside(prepare, NULL);
}

static void after_handshake(void) {
  if (afl()->is_child) {
    server_follow_plan();
    return;
  }
  /* Nobody shook hands, or AFL++'s own server did. */
  if (afl()->is_ready) cx_patch(&afl()->fork_undo);
  cx_close_hidden_fds();
  cx_shed();
}

/* AFL++ starts its server in a constructor, or at __AFL_INIT(), which may be in a shared library.
 * Wrapped, it leaves the program's uninitialised variables as they are under the fork server. */
struct cx_outcome fuzzer_take_over(const struct fuzzer *fuzzer) {
  struct afl *self = cx_allocate(sizeof *self, false);
  if (!self) return cx_need_memory(false);
  self->fuzzer = *fuzzer;
  self->start.before = before_handshake;
  self->start.function = fuzzer->is_deferred ? __afl_manual_init : __afl_auto_init;
  self->start.after = after_handshake;
  cx_set_client(CLIENT_FUZZER, self);
  cx_set_wrapping(&self->start);
  input_find_route();
  cx_detour((uintptr_t)self->start.function, (uintptr_t)cx_wrapped, &self->start_undo);
  return CX_OK;
}

void fuzzer_start(bool if_early) {
  if (afl() && !afl()->handed_over && !afl()->fuzzer.is_deferred &&
      (!if_early || afl_variable("AFL_EARLY_FORKSERVER")))
    cx_wrapped();
}
