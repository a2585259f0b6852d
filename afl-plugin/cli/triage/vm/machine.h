// A throw-away virtual machine, from the host's side. It does one job at a time, and ends when the
// process that booted it does.
#ifndef CLOSUREX_TRIAGE_VM_MACHINE_H
#define CLOSUREX_TRIAGE_VM_MACHINE_H

#include <sys/types.h>

#include "afl-plugin/cli/triage/vm/channel.h"
#include "afl-plugin/cli/triage/vm/emulator.h"
#include "afl-plugin/cli/triage/vm/job.h"

enum { VM_STREAMS = 3 };
// Of a job's streams and its answer, only so many bytes at the end come back.
enum { VM_MOST_OUTPUT = 32 << 20, VM_MOST_ERRORS = 1 << 20, VM_MOST_ANSWER = 256 << 20 };

struct vm {
  pid_t pid; // 0 unless it runs
  struct channel channel;
  int console;
};

// Descriptors. Those that are only read may be NO_FILE.
struct vm_files {
  int streams[VM_STREAMS];
  int input, answer;
};

// Starts booting, and returns at once. Its channel is readable when await_boot() need not wait.
struct vm start_vm(const struct vm_host *host, const struct vm_plan *plan);
bool await_boot(struct vm *vm);
// Both of those, and again without KVM if need be. Fails with a message, unless interrupted.
struct vm boot_vm(struct vm_host *host, const struct vm_plan *plan);

// Both return false if the machine has ended or is not done by its channel's deadline.
bool send_job(struct vm *vm, const struct vm_job *job, const struct vm_files *files);
bool receive_outcome(struct vm *vm, const struct vm_files *files, int *exit_status);

// Ends it at once, and waits until it is gone. Returns what its console tells of a failure.
char *end_vm(struct vm *vm);

#endif
