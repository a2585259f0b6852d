// The options for a virtual machine.
#include "afl-plugin/cli/triage/vm/options.h"

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/triage/paths.h"

enum { LEAST_MB = 256, MOST_MB = 1 << 20 };

bool take_vm_option(int code, const char *value, struct vm_options *options) {
  switch (code) {
  case VM_OPTION: options->wanted = true; break;
  case VM_KERNEL_OPTION: options->kernel = absolute_from("/proc/self/cwd", value); break;
  case VM_MEMORY_OPTION:
    options->memory_mb = (int)count_option("--vm-memory", value, LEAST_MB, MOST_MB);
    break;
  default: return false;
  }
  return true;
}

void finish_vm_options(struct vm_options *options, bool *no_sandbox) {
  if (!options->wanted && (options->kernel || options->memory_mb))
    fail("%s is for a virtual machine: give --vm too",
         options->kernel ? "--vm-kernel" : "--vm-memory");
  if (!options->wanted) return;
  options->bare = *no_sandbox;
  *no_sandbox = false;
}

void add_vm_words(const struct vm_options *options, struct strings *words) {
  if (options->wanted) strings_add(words, copy_string("--vm"));
  if (options->bare) strings_add(words, copy_string("--no-sandbox"));
  if (options->kernel) strings_add(words, format("--vm-kernel=%s", options->kernel));
  if (options->memory_mb) strings_add(words, format("--vm-memory=%d", options->memory_mb));
}
