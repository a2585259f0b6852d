// Doing numbered jobs in several processes.
#include "afl-plugin/cli/triage/campaign/workers.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/triage/run/remote.h"

enum { POLL_US = 10000 };

// In memory that all workers share.
struct board {
  atomic_size_t taken, done;
  size_t count;
  void (*job)(size_t index, void *context);
  void *context;
};

static void start_worker(struct board *board) {
  fflush(NULL);
  pid_t parent = getpid();
  pid_t pid = fork();
  if (pid < 0) fail("cannot start a process: %s. Try a smaller --jobs.", strerror(errno));
  if (pid > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (size_t index = 0; getppid() == parent && (index = board->taken++) < board->count;
       board->done++)
    board->job(index, board->context);
  release_vm();
  _exit(0);
}

void run_jobs(const char *what, size_t count, int workers, void (*job)(size_t index, void *context),
              void *context) {
  struct board *board =
      mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (board == MAP_FAILED) fail_out_of_memory();
  *board = (struct board){.count = count, .job = job, .context = context};
  release_vm();
  signal(SIGCHLD, SIG_DFL);
  for (int alive = 0; alive > 0 || board->taken < count;) {
    if (alive < workers && board->taken < count) {
      start_worker(board);
      alive++;
    } else if (waitpid(-1, NULL, WNOHANG) != 0) {
      alive--;
    } else {
      progress_show(what, board->done, count);
      usleep(POLL_US);
    }
  }
  progress_clear();
  munmap(board, sizeof *board);
}
