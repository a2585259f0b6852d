// One instance of a campaign: starting it, starting it again, and ending it.
#include "afl-plugin/cli/fuzz/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/fuzz/guard.h"
#include "afl-plugin/cli/fuzz/keeper.h"
#include "afl-plugin/cli/status/messages.h"
#include "afl-plugin/cli/status/presence.h"
#include "afl-plugin/cli/triage/crash/sanitizer.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/run/run.h"
#include "afl-plugin/cli/triage/run/sandbox.h"

// afl-fuzz names the folder in which it sets old crashes aside after the second, hence the pause.
enum { PAUSE_MS = 1000, EARLY_MS = 10 * 60 * 1000, MOST_EARLY_DEATHS = 3 };

static struct recipe sandbox_for(const struct fuzz_options *options, const char *program) {
  struct recipe recipe = {.program = copy_string(program),
                          .cwd = options->cwd,
                          .input_path = options->input_file
                                            ? absolute_from(options->cwd, options->input_file)
                                            : copy_string(INSIDE "/input"),
                          .input_on_stdin = true,
                          .timeout_seconds = 1,
                          .memory_mb = 1,
                          .grouping = {.version = GROUPING_NEWEST}};
  strings_add(&recipe.arguments, copy_string(program));
  return recipe;
}

enum isolation choose_confinement(const struct fuzz_options *options) {
  if (options->no_sandbox) return NO_SANDBOX;
  if (options->vm.wanted) {
    try_vm(options);
    return VIRTUAL_MACHINE;
  }
  struct recipe recipe = sandbox_for(options, options->command.items[0]);
  choose_isolation(&recipe);
  return recipe.isolation;
}

struct worker make_worker(const struct fuzz_options *options, const struct role *role,
                          enum isolation isolation) {
  struct worker worker = {.options = options,
                          .role = *role,
                          .kept = open_kept(options, role),
                          .sandbox = sandbox_for(options, role->program),
                          .lifeline = -1};
  worker.sandbox.isolation = isolation;
  return worker;
}

static void add_mount(struct strings *mounts, const char *how, const char *source,
                      const char *path) {
  strings_add_all(mounts, how, source, path, NULL);
}

// For what an overlay would show stale, or an empty /tmp would hide.
static void show(struct strings *mounts, const char *path, const char *cwd) {
  char *real = path ? resolve_path(path) : NULL;
  if (real && !is_within(cwd, real)) add_mount(mounts, "--ro-bind", real, real);
  free(real);
}

// The instance's folder is writable only at a path of afl-fuzz's own, so a target that stumbles on
// the output folder cannot harm even that.
static struct strings mounts_for(const struct worker *worker) {
  const struct fuzz_options *options = worker->options;
  struct strings mounts = {0};
  for (size_t i = 0; i < options->inputs.count; i++)
    show(&mounts, options->inputs.items[i], options->cwd);
  show(&mounts, options->fuzzer, options->cwd);
  show(&mounts, options->cmplog, options->cwd);
  show(&mounts, options->out_dir, options->cwd);
  add_mount(&mounts, "--ro-bind", options->out_dir, INSIDE_OUT);
  add_mount(&mounts, "--bind", worker->kept.instance, join_path(INSIDE_OUT, worker->role.name));
  return mounts;
}

// Slurm and systemd signal every process of a job. Only the launcher and afl-fuzz should act on it.
static void detach(int core) {
  sigset_t none;
  sigemptyset(&none);
  setsid();
  signal(SIGINT, SIG_IGN);
  signal(SIGTERM, SIG_IGN);
  signal(SIGHUP, SIG_IGN);
  sigprocmask(SIG_SETMASK, &none, NULL);
  if (core == ANY_CORE) return;
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

static struct strings guard_arguments(const struct worker *worker) {
  const struct fuzz_options *options = worker->options;
  struct strings arguments = {0};
  strings_add(&arguments, options->cwd);
  strings_add(&arguments, format("%d", options->no_sandbox ? 0 : options->scratch_mb));
  for (size_t i = 0; i < worker->role.command.count; i++)
    strings_add(&arguments, worker->role.command.items[i]);
  return arguments;
}

static _Noreturn void become_guard(const struct worker *worker, int lifeline) {
  const struct fuzz_options *options = worker->options;
  detach(worker->role.core);
  int log = open(worker->kept.log, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (log < 0) fail("cannot write %s: %s", worker->kept.log, strerror(errno));
  dup2(lifeline, STDIN_FILENO);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  struct strings arguments = guard_arguments(worker);
  if (worker->sandbox.isolation == VIRTUAL_MACHINE)
    _exit(keeper_main(options, &worker->role, worker->kept.instance, &arguments));
  struct strings mounts = mounts_for(worker);
  struct strings command = command_for_self(&worker->sandbox, NULL, &mounts);
  strings_add_all(&command, "fuzz", GUARD_ARGUMENT, NULL);
  for (size_t i = 0; i < arguments.count; i++) strings_add(&command, arguments.items[i]);
  execvpe(command.items[0], command.items, worker->role.environment.items);
  fail("cannot execute %s: %s", command.items[0], strerror(errno));
}

static void start(struct worker *worker) {
  keep_finds(&worker->kept, false);
  mend_instance(&worker->kept);
  worker->logged_at = written_at(worker->kept.instance, "closurex.log");
  int ends[2];
  fflush(NULL);
  if (pipe2(ends, O_CLOEXEC) != 0 || (worker->pid = fork()) < 0)
    fail("cannot start an instance: %s. Try a smaller -j.", strerror(errno));
  if (worker->pid == 0) become_guard(worker, ends[0]);
  close(ends[0]);
  worker->lifeline = ends[1];
  worker->state = WORKER_RUNNING;
  worker->time_ms = now_ms();
}

static void remove_colours(char *text) {
  char *end = text;
  while (*text) {
    if (*text != '\033') {
      *end++ = *text++;
      continue;
    }
    text += 1 + strspn(text + 1, "[(0123456789;?");
    if (*text) text++;
  }
  *end = '\0';
}

// If the target refuses to start, afl-fuzz can tell only that it did. Takes over `cause`.
static char *with_last_message(const struct worker *worker, char *cause) {
  if (written_at(worker->kept.instance, "closurex.log") == worker->logged_at) return cause;
  json_t *messages = last_messages(worker->kept.instance);
  const char *last = json_string_value(json_array_get(messages, json_array_size(messages) - 1));
  char *both = last ? format("%s\nThe target said: %s", cause, last) : copy_string(cause);
  json_decref(messages);
  free(cause);
  return both;
}

static char *cause_of_death(const struct worker *worker, int status) {
  int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
  if (signal > 0) return copy_string(strsignal(signal));
  if (WEXITSTATUS(status) == 0) return copy_string("something else told it to end");
  char *log = read_file(worker->kept.log, 1 << 20, NULL);
  if (!log) return format("exit status %d", WEXITSTATUS(status));
  remove_colours(log);
  char *cause = last_line_from(log, "PROGRAM ABORT");
  if (!cause) cause = last_line_from(log, "SYSTEM ERROR");
  if (!cause) cause = last_line(log);
  free(log);
  return with_last_message(worker, cause);
}

// Whether afl-fuzz has been given a reason to end by itself.
static bool may_finish(const struct fuzz_options *options) {
  for (char **entry = environ; *entry; entry++)
    if (starts_with(*entry, "AFL_EXIT_WHEN_DONE=") || starts_with(*entry, "AFL_EXIT_ON_TIME=") ||
        starts_with(*entry, "AFL_BENCH_"))
      return true;
  return is_passed(options, 'E');
}

static char *after_death(struct worker *worker, int status) {
  const char *name = worker->role.name;
  bool early = now_ms() - worker->time_ms < EARLY_MS;
  worker->state = WORKER_WAITING;
  worker->time_ms = now_ms() + PAUSE_MS;
  if (WIFEXITED(status) && WEXITSTATUS(status) == GUARD_SCRATCH_FULL)
    return format("%s wrote more than %d MB (--scratch); it resumes with fresh folders", name,
                  worker->options->scratch_mb);
  worker->early_deaths = early ? worker->early_deaths + 1 : 0;
  if (worker->early_deaths == MOST_EARLY_DEATHS) worker->state = WORKER_GIVEN_UP;
  char *cause = cause_of_death(worker, status);
  char *news = worker->state == WORKER_WAITING
                   ? format("%s died, and is started again: %s", name, cause)
                   : format("%s keeps dying, and is given up: %s\nIts last output is in %s", name,
                            cause, worker->kept.log);
  free(cause);
  return news;
}

char *tend_worker(struct worker *worker) {
  int status = 0;
  if (worker->state == WORKER_WAITING && now_ms() >= worker->time_ms) start(worker);
  if (worker->state != WORKER_RUNNING || waitpid(worker->pid, &status, WNOHANG) <= 0) return NULL;
  bool dismissed = worker->lifeline < 0;
  worker->state = WORKER_ENDED;
  dismiss_worker(worker);
  keep_finds(&worker->kept, false);
  return dismissed || (status == 0 && may_finish(worker->options)) ? NULL
                                                                   : after_death(worker, status);
}

void dismiss_worker(struct worker *worker) {
  if (worker->state == WORKER_WAITING) worker->state = WORKER_ENDED;
  if (worker->lifeline >= 0) {
    close(worker->lifeline);
    worker->lifeline = -1;
    worker->time_ms = now_ms();
  }
  bool stuck = now_ms() - worker->time_ms > 2L * GUARD_PATIENCE_MS;
  if (worker->state == WORKER_RUNNING && stuck) kill(worker->pid, SIGKILL);
}
