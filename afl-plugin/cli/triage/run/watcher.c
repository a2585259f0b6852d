// The process that starts a target and sees how it ends.
#include "afl-plugin/cli/triage/run/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/machine.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/run/calls.h"
#include "afl-plugin/cli/triage/run/daemon.h"
#include "afl-plugin/cli/triage/run/recipe.h"
#include "afl-plugin/cli/triage/run/sampler.h"
#include "afl-plugin/cli/triage/values.h"

enum {
  TICK_US = 10000,
  TOOL_GRACE_MS = 3000,
  MOST_ASKS = 500,
  STACK_BYTES = 8 << 20,
  SYSCALL_STOP = SIGTRAP | 0x80
};

struct job {
  struct recipe recipe;
  enum watch watch;
  pid_t pid;
  bool is_daemon;
  int asks;   // for one of a daemon's tasks
  pid_t task; // that we have been handed
  int64_t deadline;
  json_t *result;
  struct sampler sampler;
};

static volatile sig_atomic_t ticked;

static void tick(int signal) { ticked = signal; }

static void set_limit(int resource, rlim_t value) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0) return;
  limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
  setrlimit(resource, &limit);
}

static void fix_process_state(const struct recipe *recipe) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  umask(022);
  set_limit(RLIMIT_CORE, 1); // unlike 0, this also stops a core that would be piped to a program
  set_limit(RLIMIT_STACK, STACK_BYTES);
  set_limit(RLIMIT_FSIZE, (rlim_t)recipe->memory_mb << 20);
  if (recipe->address_space_mb) set_limit(RLIMIT_AS, (rlim_t)recipe->address_space_mb << 20);
}

static bool redirect(int fd, const char *path, int flags) {
  int opened = open(path, flags | O_CLOEXEC);
  return opened >= 0 && dup2(opened, fd) == fd;
}

// Returns only on failure, with what failed.
static const char *become_target(const struct job *job) {
  const struct recipe *recipe = &job->recipe;
  fix_process_state(recipe);
  if (chdir(recipe->cwd) != 0) return "enter the working folder";
  const char *input = recipe->input_on_stdin ? recipe->input_path : "/dev/null";
  if (!redirect(STDIN_FILENO, input, O_RDWR) || !redirect(STDOUT_FILENO, "/dev/null", O_WRONLY))
    return "open the input";
  if (personality(recipe->aslr ? 0 : ADDR_NO_RANDOMIZE) < 0)
    return "switch ASLR off (a container must allow the personality call)";
  if (job->watch >= WATCH_SIGNALS && (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0 || raise(SIGSTOP) != 0))
    return "trace the target (a container, and kernel.yama.ptrace_scope, must allow ptrace)";
  execve(recipe->program, recipe->arguments.items, recipe->environment.items);
  return "execute the target";
}

// Returns a descriptor from which the reason can be read if the target never started.
static int start(struct job *job) {
  int errors[2];
  if (pipe2(errors, O_CLOEXEC | O_NONBLOCK) != 0 || (job->pid = fork()) < 0)
    fail("cannot start a process: %s", strerror(errno));
  if (job->pid == 0) {
    const char *step = become_target(job);
    dprintf(errors[1], "cannot %s: %s", step, strerror(errno));
    _exit(127);
  }
  close(errors[1]);
  return errors[0];
}

static bool is_fatal(pid_t tid, int signal) {
  if (signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH)
    return false;
  uint64_t handled = status_field(tid, "\nSigCgt:", 16) | status_field(tid, "\nSigIgn:", 16);
  return !(handled >> (signal - 1) & 1);
}

static void enforce_limits(struct job *job) {
  bool late = now_ms() > job->deadline;
  uint64_t resident_kb =
      job->is_daemon ? largest_resident_kb(job->pid) : status_field(job->pid, "\nVmRSS:", 10);
  if (!late && resident_kb >> 10 < (uint64_t)job->recipe.memory_mb) return;
  bool gently = job->watch == WATCH_TOOL && late && !json_object_get(job->result, "limit");
  json_object_set_new(job->result, "limit", json_string(late ? "time" : "memory"));
  bool hangs = late && job->recipe.hangs_count && job->watch == WATCH_SIGNALS;
  if (hangs && job->is_daemon && !job->task && job->asks++ < MOST_ASKS) {
    ask_for_task(job->pid);
    return;
  }
  if (hangs && request_sample(&job->sampler, job->task ? job->sampler.pid : job->pid)) return;
  kill(job->pid, gently ? SIGINT : SIGKILL);
  if (gently) job->deadline += TOOL_GRACE_MS;
}

static void note_signal(struct job *job, pid_t tid, int signal) {
  siginfo_t info;
  pid_t task = job->is_daemon && tid == job->pid ? take_task(tid, &info) : 0;
  if (task) job->task = task;
  if (task && info.si_signo)
    note_stack(process_of(task), task, &info, job->result);
  else if (task)
    aim_sampler(&job->sampler, process_of(task), task);
  else if (is_fatal(tid, signal) && ptrace(PTRACE_GETSIGINFO, tid, 0, &info) == 0)
    note_stack(job->pid, tid, &info, job->result);
}

static void resume(struct job *job, pid_t tid, int status) {
  long signal = WSTOPSIG(status);
  int event = status >> 16;
  if (event == 0 && take_sample(&job->sampler, tid, (int)signal)) {
    signal = 0;
  } else if (signal == SIGSTOP) {
    long options =
        PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    ptrace(PTRACE_SETOPTIONS, tid, 0, options);
  } else if (signal == SYSCALL_STOP) {
    note_call(tid, job->result);
  } else if (event == 0) {
    note_signal(job, tid, (int)signal);
  }
  if (signal == SIGSTOP || signal == SYSCALL_STOP || event != 0) signal = 0;
  ptrace(job->watch == WATCH_FILES ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0, signal);
}

static int wait_for_end(struct job *job) {
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL);
  job->deadline = now_ms() + 1000LL * job->recipe.timeout_seconds;
  for (;;) {
    int status = 0;
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    pid_t tid = waitpid(-1, &status, __WALL);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    if (tid < 0 && errno != EINTR) fail("cannot wait for the target: %s", strerror(errno));
    if (tid == job->pid && !WIFSTOPPED(status)) return status;
    if (ticked) enforce_limits(job);
    ticked = 0;
    if (tid > 0 && WIFSTOPPED(status)) resume(job, tid, status);
  }
}

static void run(struct job *job) {
  job->is_daemon = prepare_for_daemon(&job->recipe, job->watch);
  int errors = start(job);
  int status = wait_for_end(job);
  kill(-job->pid, SIGKILL);
  if (job->sampler.stacks) json_object_set_new(job->result, "samples", job->sampler.stacks);
  char error[256] = "";
  if (read(errors, error, sizeof error - 1) > 0)
    json_object_set_new(job->result, "error", json_text(error));
  else if (WIFSIGNALED(status))
    json_object_set_new(job->result, "signal", json_integer(WTERMSIG(status)));
  else
    json_object_set_new(job->result, "exit", json_integer(WEXITSTATUS(status)));
}

int watcher_main(void) {
  json_t *json = json_loadfd(STDIN_FILENO, 0, NULL);
  struct job job = {.watch = (enum watch)number_at(json, "watch"), .result = json_object()};
  const char *wrong = recipe_from_json(json_object_get(json, "run"), &job.recipe);
  if (wrong) fail("the watcher was given a job with a wrong '%s'", wrong);
  job.recipe.program = exact_text(json_object_get(json, "program"));
  if (job.recipe.program) run(&job);
  print_json(job.result);
  return 0;
}
