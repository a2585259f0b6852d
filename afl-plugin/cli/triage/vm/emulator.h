// The command line of QEMU, and of the sandbox around it.
#ifndef CLOSUREX_TRIAGE_VM_EMULATOR_H
#define CLOSUREX_TRIAGE_VM_EMULATOR_H

#include "afl-plugin/cli/triage/vm/kernel.h"
#include "afl-plugin/cli/triage/vm/options.h"

// The descriptors that QEMU must inherit. Its standard output is the machine's console.
enum { PORT_FD = 3, KERNEL_FD, RAMDISK_FD, EMULATOR_FDS };

// What this host has for making virtual machines.
struct vm_host {
  struct vm_options options;
  char *qemu;
  struct kernel kernel;
  bool kvm; // it is cleared if a machine does not boot with it
};

// What one machine is for.
struct vm_plan {
  const char *subcommand; // the one that serves in it
  int work_mb;            // the memory that its jobs need, beside the system's
  const char *own;        // the one folder of the host's that it can write, or NULL
  struct strings shown;   // what it needs of the host's /run and /dev, which are otherwise empty
};

// Fails with a message if QEMU or a kernel is missing. The result lasts as long as the process.
struct vm_host *find_vm_host(const struct vm_options *options);
// Adds `path`, which may be NULL, if the machine would not see it otherwise.
void show_in_vm(struct vm_plan *plan, const char *path);

struct strings emulator_command(const struct vm_host *host, const struct vm_plan *plan);

#endif
