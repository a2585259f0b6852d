// The Linux kernel that a virtual machine boots: one that the distribution has installed.
#ifndef CLOSUREX_TRIAGE_VM_KERNEL_H
#define CLOSUREX_TRIAGE_VM_KERNEL_H

#include "afl-plugin/cli/common/alloc.h"

struct kernel {
  char *image, *version;
  struct strings modules; // the files that must be loaded, in that order
};

// The kernel at the absolute path `image` or, if that is NULL, the newest in /boot that has what a
// virtual machine needs. Fails with a message.
struct kernel find_kernel(const char *image);

#endif
