// What /proc and /sys tell about the cores and processes of this machine.
#ifndef CLOSUREX_CLI_MACHINE_H
#define CLOSUREX_CLI_MACHINE_H

#include <sched.h>
#include <stdint.h>
#include <sys/types.h>

// The cores that this process may run on.
cpu_set_t allowed_cores(void);
// How many whole cores' time its control groups allow, at least 1; INT_MAX if they set no quota.
int core_quota(void);
// The smaller of the two counts.
int count_usable_cores(void);

// The number after `name`, such as "\nPPid:", in /proc/PID/status; 0 if there is none.
uint64_t status_field(pid_t pid, const char *name, int base);

#endif
