// A target under CLOSUREX_CONNECT.
#include "afl-plugin/cli/triage/run/daemon.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/machine.h"
#include "afl-plugin/common/connect.h"

// It is set at every level, so that all runs have one layout of memory.
bool prepare_for_daemon(struct recipe *recipe, enum watch watch) {
  const char *address = variable_in(&recipe->environment, "CLOSUREX_CONNECT");
  if (!address || !*address) return false;
  set_variable(&recipe->environment, watch == WATCH_FILES     ? CONNECT_INSPECTION "=2"
                                     : watch == WATCH_SIGNALS ? CONNECT_INSPECTION "=1"
                                                              : CONNECT_INSPECTION "=0");
  return true;
}

void ask_for_task(pid_t client) { kill(client, CONNECT_ASK_FOR_TASK); }

pid_t take_task(pid_t client, siginfo_t *signal) {
  if (ptrace(PTRACE_GETSIGINFO, client, 0, signal) != 0 || signal->si_errno <= 0) return 0;
  pid_t task = signal->si_errno;
  if (ptrace(PTRACE_SEIZE, task, 0, PTRACE_O_EXITKILL) != 0) return 0;
  if (signal->si_signo == CONNECT_ASK_FOR_TASK)
    signal->si_signo = 0;
  else
    waitpid(task, NULL, __WALL);
  return task;
}

pid_t process_of(pid_t task) { return (pid_t)status_field(task, "\nTgid:", 10); }

// NOLINTNEXTLINE(misc-no-recursion): as deep as the processes are.
uint64_t largest_resident_kb(pid_t pid) {
  uint64_t largest = status_field(pid, "\nVmRSS:", 10);
  char *path = format("/proc/%d/task/%d/children", pid, pid);
  char *children = read_file(path, 1 << 16, NULL);
  long child = 0;
  for (char *at = children; at && (child = strtol(at, &at, 10)) > 0;) {
    uint64_t resident = largest_resident_kb((pid_t)child);
    if (resident > largest) largest = resident;
  }
  free(children);
  free(path);
  return largest;
}
