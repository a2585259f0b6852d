// An instance in a virtual machine.
#include "afl-plugin/cli/fuzz/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/fuzz/guard.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/vm/machine.h"

enum { FAILED = 2, LAST_WORDS_MS = GUARD_PATIENCE_MS + 10000, LOCK_TRIES = 20, PAUSE_US = 50000 };

static struct vm_plan plan_for(const struct fuzz_options *options, const char *instance) {
  struct vm_plan plan = {.subcommand = "fuzz", .work_mb = options->scratch_mb, .own = instance};
  const char *const builds[] = {options->command.items[0], options->sanitizer, options->cmplog};
  show_in_vm(&plan, options->cwd);
  show_in_vm(&plan, options->out_dir);
  show_in_vm(&plan, options->fuzzer);
  for (size_t i = 0; i < options->inputs.count; i++) show_in_vm(&plan, options->inputs.items[i]);
  for (size_t i = 0; i < COUNT_OF(builds); i++) {
    char *folder = builds[i] ? parent_of(builds[i]) : NULL;
    show_in_vm(&plan, folder);
    free(folder);
  }
  return plan;
}

void try_vm(const struct fuzz_options *options) {
  struct vm_plan plan = plan_for(options, NULL);
  struct vm vm = boot_vm(find_vm_host(&options->vm), &plan);
  if (vm.pid) free(end_vm(&vm));
  strings_free(&plan.shown);
}

// afl-fuzz's lock holds only within its machine. `closurex status` takes this one for a moment.
static void lock_for_fuzzer(const char *instance) {
  int fd = open(instance, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
    if (tries == LOCK_TRIES) fail("another afl-fuzz is using %s", instance);
    usleep(PAUSE_US);
  }
}

// Waits for either side. Returns whether it was the launcher, which wants the instance to end.
static bool is_dismissed(const struct vm *vm) {
  struct pollfd sides[] = {{STDIN_FILENO, POLLIN, 0}, {vm->channel.fd, POLLIN, 0}};
  int64_t left = vm->channel.deadline - now_ms();
  poll(sides, COUNT_OF(sides), left < 0 ? 0 : left > INT_MAX ? -1 : (int)left);
  return sides[0].revents != 0;
}

// Returns false if the machine failed.
static bool see_through(struct vm *vm, const struct vm_job *job, int *status) {
  struct vm_files files = {{NO_FILE, STDOUT_FILENO, memory_file()}, NO_FILE, NO_FILE};
  if (is_dismissed(vm)) return true;
  if (!await_boot(vm) || !send_job(vm, job, &files)) return false;
  vm->channel.deadline = NO_DEADLINE;
  bool asked = !is_dismissed(vm) || write_all(vm->channel.fd, "", 1);
  vm->channel.deadline = now_ms() + LAST_WORDS_MS;
  if (!asked || !receive_outcome(vm, &files, status)) return false;
  char *path = format("/proc/self/fd/%d", files.streams[STDERR_FILENO]);
  char *errors = read_file(path, VM_MOST_ERRORS, NULL);
  lseek(STDOUT_FILENO, 0, SEEK_END);
  if (errors) write_all(STDOUT_FILENO, errors, strlen(errors));
  free(errors);
  free(path);
  return true;
}

int keeper_main(const struct fuzz_options *options, const struct role *role, const char *instance,
                const struct strings *guard_arguments) {
  struct vm_job job = {
      .words = *guard_arguments, .environment = role->environment, .lifeline = true};
  char *own = join_path(INSIDE_OUT, role->name);
  if (!is_within(options->cwd, options->out_dir))
    add_place(&job, PLACE_READ_ONLY, options->out_dir, options->out_dir);
  add_place(&job, PLACE_READ_ONLY, options->out_dir, INSIDE_OUT);
  add_place(&job, PLACE_OWN, instance, own);
  free(own);
  lock_for_fuzzer(instance);
  struct vm_plan plan = plan_for(options, instance);
  struct vm vm = start_vm(find_vm_host(&options->vm), &plan);
  int status = 0;
  bool sound = see_through(&vm, &job, &status);
  char *reason = end_vm(&vm);
  if (!sound) dprintf(STDOUT_FILENO, "\nthe virtual machine failed: %s\n", reason);
  free(reason);
  return sound ? status : FAILED;
}
