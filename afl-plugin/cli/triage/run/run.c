// One run of a target in a fresh process: hands a job to the watcher and collects its result.
#include "afl-plugin/cli/triage/run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/binary.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/run/remote.h"
#include "afl-plugin/cli/triage/run/sandbox.h"
#include "afl-plugin/cli/triage/values.h"
#include "afl-plugin/cli/triage/vm/emulator.h"

enum { OUTPUT_BYTES = 256 << 10, STREAMS = 3 };

char *input_path_of(const struct recipe *recipe) {
  if (recipe->isolation != NO_SANDBOX) return copy_string(recipe->input_path);
  return format("%s/input-%d/%s", recipe->scratch, getpid(), file_name(recipe->input_path));
}

char *last_line(const char *output) {
  size_t end = strlen(output);
  while (end > 0 && output[end - 1] == '\n') end--;
  const char *newline = memrchr(output, '\n', end);
  const char *line = newline ? newline + 1 : output;
  int length = (int)(output + end - line);
  return format("%.*s", length < 300 ? length : 300, line);
}

static _Noreturn void become_watcher(const struct recipe *recipe, const char *input,
                                     const char *shared, const int streams[STREAMS]) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int fd = 0; fd < STREAMS; fd++) dup2(streams[fd], fd);
  closefrom(STREAMS);
  struct strings mounts = {(char *[]){"--bind", (char *)shared, INSIDE_SHARED}, shared ? 3 : 0};
  struct strings command = command_for_self(recipe, input, &mounts);
  strings_add(&command, copy_string("triage"));
  strings_add(&command, copy_string(WATCHER_ARGUMENT));
  execvpe(command.items[0], command.items, (char *[]){NULL});
  fail("cannot execute %s: %s", command.items[0], strerror(errno));
}

static char *read_end(int fd) {
  off_t size = lseek(fd, 0, SEEK_END);
  off_t start = size > OUTPUT_BYTES ? size - OUTPUT_BYTES : 0;
  char *text = allocate((size_t)(size - start) + 1, 1);
  ssize_t got = pread(fd, text, (size_t)(size - start), start);
  for (ssize_t i = 0; i < got; i++)
    if (text[i] == '\0') text[i] = ' ';
  return text;
}

static struct run collect(const int streams[STREAMS]) {
  struct run run = {.output = read_end(streams[STDERR_FILENO])};
  FILE *answer = fdopen(dup(streams[STDOUT_FILENO]), "r");
  if (!answer) fail("cannot read the result of a run: %s", strerror(errno));
  rewind(answer);
  run.result = json_loadf(answer, 0, NULL);
  fclose(answer);
  if (!run.result) {
    char *line = last_line(run.output);
    run.result = json_pack("{so}", "error", json_text(*line ? line : "the run was interrupted"));
    free(line);
  }
  return run;
}

static void watch_here(const struct recipe *recipe, const char *input, const char *shared,
                       const int streams[STREAMS]) {
  fflush(NULL);
  pid_t pid = fork();
  if (pid < 0) fail("cannot start a run: %s", strerror(errno));
  if (pid == 0) become_watcher(recipe, input, shared, streams);
  while (waitpid(pid, NULL, 0) < 0 && errno == EINTR) kill(pid, SIGKILL);
}

int watch_as_guest(char **words) {
  make_folders(words[0]); // the working folder, which the host may lack
  return watcher_main();
}

// `as_run` is the recipe as the watcher must follow it; `recipe` shapes the sandbox.
static struct run launch(const struct recipe *recipe, const struct recipe *as_run, enum watch watch,
                         const char *input, const char *shared) {
  int streams[STREAMS];
  for (int i = 0; i < STREAMS; i++) streams[i] = memfd_create("closurex", MFD_CLOEXEC);
  struct recipe in_job = *as_run;
  in_job.environment = environment_for_run(as_run, watch == WATCH_TOOL);
  json_t *job = json_pack("{sososi}", "run", recipe_to_json(&in_job), "program",
                          json_exact(as_run->program), "watch", watch);
  strings_free(&in_job.environment);
  if (streams[STDERR_FILENO] < 0 || json_dumpfd(job, streams[STDIN_FILENO], 0) != 0 ||
      lseek(streams[STDIN_FILENO], 0, SEEK_SET) != 0)
    fail("cannot start a run: %s", strerror(errno));
  if (recipe->isolation == VIRTUAL_MACHINE)
    watch_in_vm(recipe, input, shared, streams);
  else
    watch_here(recipe, input, shared, streams);
  struct run run = collect(streams);
  for (int i = 0; i < STREAMS; i++) close(streams[i]);
  json_decref(job);
  return run;
}

// As afl-fuzz does, this replaces the first placeholder of an argument.
static char *fill_in(const char *argument, const char *placeholder, const char *input_path) {
  const char *mark = strstr(argument, placeholder);
  if (!mark) return copy_string(argument);
  return format("%.*s%s%s", (int)(mark - argument), argument, input_path,
                mark + strlen(placeholder));
}

// Only a sandbox can show a staged file at its recorded path.
static char *path_for_run(const struct recipe *recipe, const char *path) {
  return recipe->isolation == NO_SANDBOX ? source_of(recipe, path) : copy_string(path);
}

// Returns the file to execute.
static char *build_command(const struct recipe *recipe, const char *input_path,
                           struct strings *command) {
  char *program = path_for_run(recipe, recipe->program);
  if (recipe->loader) {
    char *libraries = path_for_run(recipe, INSIDE "/lib");
    strings_add(command, join_path(libraries, recipe->loader));
    strings_add(command, copy_string("--library-path"));
    strings_add(command, libraries);
    strings_add(command, copy_string("--argv0"));
  }
  strings_add(command, copy_string(recipe->arguments.items[0]));
  if (recipe->loader) strings_add(command, program);
  for (size_t i = 1; i < recipe->arguments.count; i++)
    strings_add(command, fill_in(recipe->arguments.items[i], placeholder_of(recipe), input_path));
  return recipe->loader ? copy_string(command->items[0]) : program;
}

// Any other would take no notice of the warm-up inputs, and seem not to crash.
static bool can_warm_up(const struct recipe *recipe) {
  char *program = source_of(recipe, recipe->program);
  bool can = holds_string(program, WARM_UP_VARIABLE);
  free(program);
  return can;
}

// A harness that reads a file finds each warm-up input in our copy of that file.
static struct strings build_environment(const struct recipe *recipe, const char *input_path) {
  struct strings environment = {0};
  for (size_t i = 0; i < recipe->environment.count; i++)
    strings_add(&environment, copy_string(recipe->environment.items[i]));
  if (!warm_up_of(recipe)) return environment;
  char *folder = path_for_run(recipe, warm_up_of(recipe));
  char *assignment = format(WARM_UP_VARIABLE "=%s", folder);
  set_variable(&environment, assignment);
  if (!recipe->input_on_stdin)
    strings_add(&environment, format("__CLOSUREX_INPUT_FILE=%s", input_path));
  free(assignment);
  free(folder);
  return environment;
}

struct run run_target(const struct recipe *recipe, const char *input, enum watch watch) {
  if (warm_up_of(recipe) && !can_warm_up(recipe))
    return (struct run){json_pack("{ss}", "error",
                                  "this build cannot run warm-up inputs first; rebuild it with "
                                  "this release's closurex-cc"),
                        copy_string("")};
  struct recipe as_run = *recipe;
  as_run.input_path = input_path_of(recipe);
  as_run.arguments = (struct strings){0};
  as_run.environment = build_environment(recipe, as_run.input_path);
  as_run.program = build_command(recipe, as_run.input_path, &as_run.arguments);
  if (recipe->isolation == NO_SANDBOX) copy_file(input, as_run.input_path);
  struct run run = launch(recipe, &as_run, watch, input, NULL);
  strings_free(&as_run.arguments);
  strings_free(&as_run.environment);
  free(as_run.program);
  free(as_run.input_path);
  return run;
}

struct run run_tool(const struct recipe *recipe, const struct strings *tool, const char *input,
                    const char *shared) {
  struct recipe as_run = *recipe;
  as_run.program = tool->items[0];
  as_run.arguments = *tool;
  as_run.input_on_stdin = false;
  as_run.address_space_mb = 0;
  return launch(recipe, &as_run, WATCH_TOOL, input, shared);
}

void run_free(struct run *run) {
  json_decref(run->result);
  free(run->output);
}

// Returns why an empty job fails in this sandbox, or NULL.
static char *try_sandbox(struct recipe *recipe, enum isolation isolation) {
  recipe->isolation = isolation;
  struct recipe nothing = *recipe;
  nothing.program = NULL;
  struct run run = launch(recipe, &nothing, WATCH_STATUS, "/dev/null", NULL);
  const char *error = text_at(run.result, "error");
  char *reason = *error ? copy_string(error) : NULL;
  run_free(&run);
  return reason;
}

void ask_isolation(struct recipe *recipe, bool no_sandbox, const struct vm_options *vm) {
  recipe->isolation = no_sandbox ? NO_SANDBOX : SANDBOX_OVERLAYS;
  if (!vm->wanted) return;
  recipe->isolation = VIRTUAL_MACHINE;
  recipe->vm = find_vm_host(vm);
}

void choose_isolation(struct recipe *recipe) {
  if (recipe->isolation == VIRTUAL_MACHINE) return;
  if (recipe->isolation == NO_SANDBOX) {
    if (!recipe->input_on_stdin && !names_input(recipe))
      fail("the target reads its input from %s (afl-fuzz -f), which only the sandbox can replace",
           recipe->input_path);
    return;
  }
  char *reason = try_sandbox(recipe, SANDBOX_OVERLAYS);
  if (!reason) return;
  free(reason);
  reason = try_sandbox(recipe, SANDBOX_COPIES);
  if (reason)
    fail("the sandbox cannot start, so nothing was run: %s\n"
         "%s --no-sandbox runs the target with all your rights instead, and\n"
         "--vm --no-sandbox in a virtual machine.",
         reason, explain_refusal(reason));
}
