// The file systems inside a virtual machine. All of this runs there, and fails with a message.
#ifndef CLOSUREX_TRIAGE_VM_ROOT_H
#define CLOSUREX_TRIAGE_VM_ROOT_H

#include "afl-plugin/cli/triage/vm/job.h"

// The tags under which QEMU offers the host's files.
#define SHARE_CACHED "cached" // all of them, read-only; the guest keeps what it has read
#define SHARE_LIVE "live"     // the same again, for what the host changes meanwhile
#define SHARE_OWN "own"       // one writable folder, if there is one

// Once, before the modules are loaded, and once after.
void mount_kernel_folders(void);
void mount_shares(void);

// Gives this process, which must have a mount namespace of its own, the job's root folder. Its
// /proc is left for the first process of the job to mount.
void enter_fresh_root(const struct vm_job *job);
void mount_processes(void);

#endif
