// Ending the target's processes: a hung run, a server, and all of them when we are interrupted.
#include "afl-plugin/cli/verify/processes.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"

static volatile sig_atomic_t interrupted;
static pid_t live_server;

static void note_interruption(int number) { interrupted = number; }

void catch_interruptions(void) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t i = 0; i < COUNT_OF(numbers); i++)
    if (signal(numbers[i], note_interruption) == SIG_IGN) signal(numbers[i], SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
}

void poll_or_quit(struct pollfd *watched, nfds_t count, int64_t limit_ms) {
  if (!interrupted && poll(watched, count, limit_ms < INT_MAX ? (int)limit_ms : INT_MAX) < 0 &&
      errno != EINTR)
    fail("cannot wait for the target: %s", strerror(errno));
  if (interrupted) fail("interrupted");
}

int end_server(pid_t server) {
  int status = 0;
  kill(-server, SIGKILL);
  kill(server, SIGKILL); // it may not have made its group yet
  TEMP_FAILURE_RETRY(waitpid(server, &status, 0));
  live_server = 0;
  return status;
}

static void end_live_server(void) {
  if (live_server) end_server(live_server);
}

void adopt_server(pid_t server) {
  static bool registered;
  if (!registered) atexit(end_live_server);
  registered = true;
  live_server = server;
}

// 0 if the process has gone.
static pid_t parent_of(pid_t pid) {
  char *path = format("/proc/%d/stat", pid);
  char *line = read_file(path, 4096, NULL);
  const char *name_end = line ? strrchr(line, ')') : NULL;
  pid_t parent = name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
  free(line);
  free(path);
  return parent;
}

bool kill_descendant(pid_t server, pid_t pid) {
  if (pid <= 1) return false;
  pid_t ancestor = getsid(pid) == server ? server : pid;
  while (ancestor > 1 && ancestor != server) ancestor = parent_of(ancestor);
  if (ancestor != server) return kill(pid, 0) != 0 && errno == ESRCH;
  kill(pid, SIGKILL);
  return true;
}
