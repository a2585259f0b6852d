// Operations on limits, timers that fire, children that last, and what a fork handler sets up.
#include "operations.h"

#include <pthread.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>

#define MIB (1L << 20)

static const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_STACK, RLIMIT_AS, RLIMIT_DATA};
static pid_t stored_pid;
static int forks, own_pipe[2] = {-1, -1};

// Each bit of $AT_FORK has the handler do one thing, in the fork server's child and in a run's.
static void in_child(void) {
  int bits = atoi(getenv("AT_FORK"));
  forks++;
  if (bits & 1) stored_pid = getpid();
  if (bits & 2) pipe2(own_pipe, O_NONBLOCK);
  if (bits & 4) umask(bits);
  if (bits & 8) sigprocmask(SIG_BLOCK, &(sigset_t){{1 << (SIGHUP - 1)}}, NULL);
  if (bits & 16) signal(SIGUSR2, SIG_IGN);
}

void prepare_fork_handler(void) {
  if (!getenv("AT_FORK")) return;
  signal(SIGPIPE, SIG_IGN); // a run may close one end of the handler's pipe
  pthread_atfork(NULL, NULL, in_child);
}

static void set_soft_limit(int resource, rlim_t value) {
  struct rlimit limit = {0};
  getrlimit(resource, &limit);
  limit.rlim_cur = value;
  note(CALL(setrlimit, resource, &limit));
}

static void limit_files(unsigned a, unsigned b) { set_soft_limit(RLIMIT_NOFILE, 8 + a); }

static void limit_size(unsigned a, unsigned b) {
  set_soft_limit(b % 2 ? RLIMIT_FSIZE : RLIMIT_STACK, 4 * MIB + a * PAGE);
}

static int fits(long size) {
  void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start != MAP_FAILED && munmap(start, size) == 0;
}

// ASan's shadow memory is over any limit.
static void limit_memory(unsigned a, unsigned b) {
#if !__has_feature(address_sanitizer)
  set_soft_limit(b % 2 ? RLIMIT_AS : RLIMIT_DATA, (512 + a) * MIB);
  note(fits(256 * MIB));
  note(fits(1024 * MIB));
#endif
}

static void set_alarm(unsigned a, unsigned b) { note(CALL(alarm, a % 2 * 1000) > 0); }

static void open_timer(unsigned a, unsigned b) {
  int fd = CALL(timerfd_create, CLOCK_MONOTONIC, TFD_NONBLOCK);
  note(fd + timerfd_settime(fd, 0, &(struct itimerspec){.it_value = {1000}}, NULL));
}

// The handler is a function of libc's that does nothing, and so counts no edges.
static void call_while_ticking(unsigned a, unsigned b) {
  struct rusage usage;
  // Only a hook makes an interrupted call again.
  if (strstr(getenv("CLOSUREX_DISABLE") ?: "", "hooks")) return;
  if (sigaction(SIGALRM, &(struct sigaction){.sa_handler = (sighandler_t)abs}, NULL) < 0) return;
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 20}}, NULL);
  for (int i = 0; i < 20; i++) note(a % 2 ? chdir(".") : getrusage(RUSAGE_SELF, &usage));
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void run_program(unsigned a, unsigned b) {
  pid_t child;
  int status = -1;
  if (posix_spawn(&child, "/bin/false", NULL, NULL, (char *[]){"false", NULL}, NULL) == 0)
    waitpid(child, &status, 0);
  note(status);
}

// The child has ended, or else is stopped until its parent ends.
static void leave_child(unsigned a, unsigned b) {
  siginfo_t info = {0};
  pid_t child = fork();
  if (child == 0 && a % 2) prctl(PR_SET_PDEATHSIG, SIGKILL), raise(SIGSTOP);
  if (child == 0) _exit(0);
  if (waitid(P_PID, child, &info, WEXITED | WSTOPPED | WNOWAIT) < 0)
    waitpid(child, NULL, WUNTRACED);
  note(info.si_code);
}

const struct operation surrounding_operations[] = {
    OPERATION(limit_files, 6, BEFORE_INPUT),
    OPERATION(limit_size, 6, BEFORE_MAIN),
    OPERATION(limit_memory, 4, BEFORE_INPUT),
    OPERATION(set_alarm, 6, BEFORE_MAIN),
    OPERATION(open_timer, 4, BEFORE_INPUT),
    OPERATION(call_while_ticking, 3, BEFORE_INPUT),
    OPERATION(run_program, 1, BEFORE_INPUT),
    OPERATION(leave_child, 2, AFTER_INPUT),
    {0},
};

void observe_surroundings(void) {
  struct rlimit limit = {0};
  char byte = 0;
  for (int i = 0; i < 5; i++) note(getrlimit(resources[i], &limit) + limit.rlim_cur);
  note(forks);
  note(stored_pid && stored_pid != getpid());
  if (own_pipe[0] > 2) note(read(own_pipe[0], &byte, 1) + write(own_pipe[1], &byte, 1));
}
