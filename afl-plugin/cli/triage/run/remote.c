// Runs of triage and replay in a virtual machine.
#include "afl-plugin/cli/triage/run/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/vm/machine.h"

// Beyond a run's own limit: for setting it up and unwinding its stack. Each MB of input adds one.
enum { SLACK_SECONDS = 60 };

static struct {
  struct vm vm;
  struct vm_plan plan;
  pid_t owner;
} current;

void release_vm(void) {
  if (current.vm.pid && current.owner == getpid()) free(end_vm(&current.vm));
}

// A manifest must not be able to bring the host's /run back.
static struct vm_plan plan_for(const struct recipe *recipe) {
  struct vm_plan plan = {.subcommand = "triage", .work_mb = recipe->memory_mb};
  char *beside_program = parent_of(recipe->program);
  show_in_vm(&plan, recipe->scratch);
  if (!strings_contain(&recipe->staged, recipe->program)) show_in_vm(&plan, beside_program);
  if (!recipe->stage) show_in_vm(&plan, recipe->cwd);
  for (size_t i = 0; !recipe->stage && i < recipe->includes.count; i++)
    show_in_vm(&plan, recipe->includes.items[i]);
  free(beside_program);
  return plan;
}

static bool serves(const struct vm_plan *have, const struct vm_plan *need) {
  for (size_t i = 0; i < need->shown.count; i++)
    if (!is_within_any(need->shown.items[i], (const char **)have->shown.items)) return false;
  return have->work_mb >= need->work_mb;
}

// Leaves no machine only if it is interrupted.
static void have_vm(const struct recipe *recipe) {
  struct vm_plan plan = plan_for(recipe);
  if (current.vm.pid && serves(&current.plan, &plan)) {
    strings_free(&plan.shown);
    return;
  }
  release_vm();
  if (!current.owner) atexit(release_vm);
  strings_free(&current.plan.shown);
  current.plan = plan;
  current.owner = getpid();
  current.vm = boot_vm(recipe->vm, &plan);
}

static void place_staged(struct vm_job *job, const struct recipe *recipe, enum placing how,
                         const char *path) {
  char *source = source_of(recipe, path);
  add_place(job, how, source, path);
  free(source);
}

// As in the sandbox: folders, outermost first, and then single files.
static void place_bundle(struct vm_job *job, const struct recipe *recipe) {
  struct strings data = {0};
  for (size_t i = 0; i < recipe->includes.count; i++)
    strings_add(&data, copy_string(recipe->includes.items[i]));
  strings_sort(&data);
  for (size_t i = 0; i < data.count; i++) place_staged(job, recipe, PLACE_COPY, data.items[i]);
  for (size_t i = 0; i < recipe->staged.count; i++)
    if (!strings_contain(&data, recipe->staged.items[i]))
      place_staged(job, recipe, PLACE_READ_ONLY, recipe->staged.items[i]);
  if (recipe->loader) place_staged(job, recipe, PLACE_READ_ONLY, INSIDE "/lib");
  strings_free(&data);
}

static int open_or_fail(const char *path, int flags) {
  int fd = open(path, flags | O_CLOEXEC, 0600);
  if (fd < 0) fail("cannot open %s: %s", path, strerror(errno));
  return fd;
}

static void exchange(const struct vm_job *job, const struct vm_files *files, int seconds) {
  int status = 0;
  current.vm.channel.deadline = now_ms() + 1000LL * (seconds + SLACK_SECONDS);
  if (send_job(&current.vm, job, files) && receive_outcome(&current.vm, files, &status)) return;
  char *reason = end_vm(&current.vm);
  if (ftruncate(files->streams[STDOUT_FILENO], 0) != 0) fail_out_of_memory();
  lseek(files->streams[STDERR_FILENO], 0, SEEK_END);
  dprintf(files->streams[STDERR_FILENO], "\nthe virtual machine failed: %s\n", reason);
  free(reason);
}

void watch_in_vm(const struct recipe *recipe, const char *input, const char *shared,
                 const int streams[3]) {
  have_vm(recipe);
  if (!current.vm.pid) return;
  char *input_path = resolve_path(recipe->input_path);
  char *answer = shared ? join_path(shared, TOOL_ANSWER) : NULL;
  struct vm_job job = {.input_path = input_path,
                       .answer_path = shared ? INSIDE_SHARED "/" TOOL_ANSWER : NULL};
  struct vm_files files = {{streams[0], streams[1], streams[2]},
                           open_or_fail(input, O_RDONLY),
                           answer ? open_or_fail(answer, O_WRONLY | O_CREAT | O_TRUNC) : NO_FILE};
  strings_add(&job.words, resolve_path(recipe->cwd));
  if (recipe->stage) place_bundle(&job, recipe);
  if (shared) add_place(&job, PLACE_COPY, shared, INSIDE_SHARED);
  exchange(&job, &files, recipe->timeout_seconds + (int)(file_size(input) >> 20));
  close(files.input);
  if (answer) close(files.answer);
  strings_free(&job.places);
  strings_free(&job.words);
  free(answer);
  free(input_path);
}
