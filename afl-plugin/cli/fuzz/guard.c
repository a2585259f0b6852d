// The parent of one afl-fuzz.
#include "afl-plugin/cli/fuzz/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/machine.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/run/recipe.h"

enum { TICK_MS = 100, REAP_MS = 10, UNDOING_MS = 10000, TAIL_BYTES = 16 << 10 };

struct guard {
  const char *cwd;
  uint64_t scratch_mb;
  pid_t fuzzer;
  int output;
  int64_t deadline; // once afl-fuzz has been asked to end
  bool full;
  char tail[2 * TAIL_BYTES];
  size_t tail_size;
};

// Without a sandbox, the working folder is a new one with links to what the real one holds.
static void enter_own_folder(const char *cwd, const char *temporary) {
  char *own = join_path(temporary, "work");
  struct strings entries = {0};
  make_folders(own);
  bool done = chdir(own) == 0 && list_folder(cwd, &entries);
  for (size_t i = 0; done && i < entries.count; i++)
    done = symlink(entries.items[i], file_name(entries.items[i])) == 0;
  if (!done) fail("cannot mirror %s in %s: %s", cwd, own, strerror(errno));
  strings_free(&entries);
  free(own);
}

// Returns the folder for afl-fuzz's input file.
static char *prepare_folders(const struct guard *guard) {
  if (!guard->scratch_mb) {
    char *temporary = make_temporary_folder();
    enter_own_folder(guard->cwd, temporary);
    setenv("TMPDIR", temporary, true);
    return temporary;
  }
  if (chdir(guard->cwd) != 0) fail("cannot enter %s: %s", guard->cwd, strerror(errno));
  setenv("TMPDIR", "/tmp", true); // another place would be read-only
  setenv(JOURNAL_VARIABLE, INSIDE_JOURNAL, true);
  make_folders(INSIDE "/tmp");
  return copy_string(INSIDE "/tmp");
}

static void start_fuzzer(struct guard *guard, char **command) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0 || (guard->fuzzer = fork()) < 0)
    fail("cannot start afl-fuzz: %s", strerror(errno));
  if (guard->fuzzer == 0) {
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    execv(command[0], command);
    fail("cannot execute %s: %s", command[0], strerror(errno));
  }
  close(ends[1]);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  guard->output = ends[0];
}

// afl-fuzz prints a line for each input that it takes up, which a long campaign cannot keep.
static bool read_output(struct guard *guard) {
  if (guard->tail_size > TAIL_BYTES) {
    memmove(guard->tail, guard->tail + guard->tail_size - TAIL_BYTES, TAIL_BYTES);
    guard->tail_size = TAIL_BYTES;
  }
  ssize_t got = read(guard->output, guard->tail + guard->tail_size, TAIL_BYTES);
  if (got > 0) guard->tail_size += (size_t)got;
  return got > 0;
}

// These are in memory, and bubblewrap cannot limit the size of an overlay.
static bool is_full(const struct guard *guard) {
  const char *const places[] = {guard->cwd, "/tmp", "/run", "/dev"};
  for (size_t i = 0; guard->scratch_mb && i < COUNT_OF(places); i++) {
    struct statvfs usage;
    if (statvfs(places[i], &usage) != 0 || usage.f_flag & ST_RDONLY) continue;
    uint64_t bytes = (usage.f_blocks - usage.f_bfree) * usage.f_frsize;
    if ((bytes >> 20) + ((usage.f_files - usage.f_ffree) >> 10) >= guard->scratch_mb) return true;
  }
  return false;
}

// Returns afl-fuzz's wait status.
static int watch(struct guard *guard) {
  for (bool more = false;;) {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
      if (pid == guard->fuzzer) return status;
    struct pollfd lifeline = {guard->deadline ? -1 : STDIN_FILENO, POLLIN, 0};
    bool asked = poll(&lifeline, 1, more ? 0 : TICK_MS) > 0;
    more = read_output(guard);
    guard->full = guard->full || is_full(guard);
    if (!guard->deadline && (asked || guard->full)) {
      guard->deadline = now_ms() + GUARD_PATIENCE_MS;
      kill(guard->fuzzer, SIGINT);
    }
    if (guard->deadline && now_ms() > guard->deadline) kill(guard->fuzzer, SIGKILL);
  }
}

static bool is_undoing_files(const char *process) {
  char *path = join_path(process, "comm");
  char *name = read_file(path, 64, NULL);
  bool undoing = name && strcmp(name, "closurex-files\n") == 0;
  free(name);
  free(path);
  return undoing;
}

// Orphans come to us, and so do theirs. Rollback's last process ends by itself after the others,
// and outside a sandbox it has real files to put back first.
static void end_descendants(const struct guard *guard) {
  int64_t spared_until = guard->scratch_mb ? 0 : now_ms() + UNDOING_MS;
  for (pid_t ended = 0; ended >= 0;) {
    struct strings entries = {0};
    list_folder("/proc", &entries);
    for (size_t i = 0; i < entries.count; i++) {
      pid_t pid = (pid_t)strtol(file_name(entries.items[i]), NULL, 10);
      if (pid > 0 && (pid_t)status_field(pid, "\nPPid:", 10) == getpid() &&
          (now_ms() > spared_until || !is_undoing_files(entries.items[i])))
        kill(pid, SIGKILL);
    }
    strings_free(&entries);
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0) {
    }
    if (ended == 0) poll(NULL, 0, REAP_MS);
  }
}

int guard_main(char **arguments) {
  static struct guard guard;
  guard.cwd = arguments[0];
  guard.scratch_mb = strtoull(arguments[1], NULL, 10);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_DUMPABLE, 0); // or the target could reach our log through /proc
  char *temporary = prepare_folders(&guard);
  setenv("AFL_TMPDIR", temporary, true);
  start_fuzzer(&guard, arguments + 2);
  int status = watch(&guard);
  end_descendants(&guard);
  while (read_output(&guard)) {
  }
  write_all(STDOUT_FILENO, guard.tail, guard.tail_size);
  if (!guard.scratch_mb) remove_tree(temporary);
  free(temporary);
  if (guard.full) return GUARD_SCRATCH_FULL;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
