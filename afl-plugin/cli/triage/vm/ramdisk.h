// The initial file system of a virtual machine: this program, its libraries and the kernel's
// modules. All else comes from the host once those are loaded.
#ifndef CLOSUREX_TRIAGE_VM_RAMDISK_H
#define CLOSUREX_TRIAGE_VM_RAMDISK_H

#include "afl-plugin/cli/triage/vm/kernel.h"

#define RAMDISK "/vm"
#define RAMDISK_MODULES RAMDISK "/modules" // named so that they sort in the order of loading
#define RAMDISK_LOADER RAMDISK "/loader"
// The loader's arguments that start this program.
#define RAMDISK_SELF "--library-path " RAMDISK " " RAMDISK "/closurex"

// A descriptor of the archive, which is in memory. Fails with a message.
int make_ramdisk(const struct kernel *kernel);

#endif
