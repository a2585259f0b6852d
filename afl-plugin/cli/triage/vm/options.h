// The options for a virtual machine, which `fuzz`, `triage` and `replay` share.
#ifndef CLOSUREX_TRIAGE_VM_OPTIONS_H
#define CLOSUREX_TRIAGE_VM_OPTIONS_H

#include <getopt.h>
#include <stdbool.h>

#include "afl-plugin/cli/common/alloc.h"

enum { VM_OPTION = 512, VM_KERNEL_OPTION, VM_MEMORY_OPTION };

// For a table of getopt_long().
#define VM_OPTIONS                                                                                 \
  {"vm", no_argument, NULL, VM_OPTION}, {"vm-kernel", required_argument, NULL, VM_KERNEL_OPTION},  \
  {                                                                                                \
    "vm-memory", required_argument, NULL, VM_MEMORY_OPTION                                         \
  }

struct vm_options {
  bool wanted;
  bool bare;     // QEMU itself runs without a sandbox
  char *kernel;  // absolute; NULL for one in /boot
  int memory_mb; // 0 unless given
};

// Returns false if `code` is not one of ours. Fails with a message on a bad value.
bool take_vm_option(int code, const char *value, struct vm_options *options);
// Call it after the last option. Beside --vm, --no-sandbox is about QEMU and not the target, so it
// is then taken from `*no_sandbox`.
void finish_vm_options(struct vm_options *options, bool *no_sandbox);
// Appends the words that ask another command for the same.
void add_vm_words(const struct vm_options *options, struct strings *words);

#endif
