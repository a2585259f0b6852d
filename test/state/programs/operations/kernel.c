// Operations on descriptors, signals, timers, the working folder and the file creation mask.
#include "operations.h"

#include <sys/stat.h>
#include <sys/time.h>

// Descriptors 0 and 1 are left alone: they carry the input and the report.
enum { FIRST_FD = 2, FDS = 10, HIGH_FD = 700 };

static const int signals[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGTERM, SIGSYS, SIGURG};
static const char *const folders[] = {"/", "/dev", "/usr"};
static volatile int handled;
static char signal_stack[1 << 16];

static int some_fd(unsigned choice) { return choice > 245 ? HIGH_FD : FIRST_FD + choice % FDS; }
static int some_signal(unsigned choice) { return signals[choice % 6]; }
static void handle(int number) { handled += number; }

static void open_device(unsigned a, unsigned b) {
  note(CALL(open, a % 2 ? "/dev/null" : "/dev/zero", b % 3 | (b > 128 ? O_CLOEXEC : 0)));
}

static void open_pipe(unsigned a, unsigned b) {
  int ends[2] = {-1, -1};
  note(CALL(pipe2, ends, O_NONBLOCK));
  note(write(ends[1], &a, 1) + ends[0]);
}

static void close_one(unsigned a, unsigned b) { note(CALL(close, some_fd(a))); }
static void close_from(unsigned a, unsigned b) { note(CALL(close_range, some_fd(a), ~0U, 0)); }
static void copy(unsigned a, unsigned b) { note(CALL(dup, some_fd(a))); }
static void copy_onto(unsigned a, unsigned b) { note(CALL(dup2, some_fd(a), some_fd(b))); }
static void mark(unsigned a, unsigned b) { note(CALL(fcntl, some_fd(a), F_SETFD, b & FD_CLOEXEC)); }

static void set_handler(unsigned a, unsigned b) {
  struct sigaction action = {.sa_handler =
                                 (sighandler_t[]){SIG_DFL, SIG_IGN, handle, handle}[b % 4],
                             .sa_flags = b & 4   ? SA_RESETHAND
                                         : b & 8 ? SA_ONSTACK
                                                 : SA_RESTART};
  note(sigaction(some_signal(a), &action, NULL));
}

static void set_mask(unsigned a, unsigned b) {
  sigset_t set, pending = {0};
  sigemptyset(&set);
  sigaddset(&set, some_signal(a));
  sigpending(&pending);
  if (!sigismember(&pending, some_signal(a)))
    sigprocmask(b % 3 ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

// Sends a signal unless that would end the run.
static void send_signal(unsigned a, unsigned b) {
  struct sigaction action = {0};
  sigset_t blocked = {0};
  sigaction(some_signal(a), NULL, &action);
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  if (action.sa_handler == SIG_DFL && !sigismember(&blocked, some_signal(a))) return;
  // Not kill(): where a test blocks getpid, that would be kill(-1) and reach every process.
  note(b % 2 ? raise(some_signal(a)) : sigqueue(getpid(), some_signal(a), (union sigval){0}));
}

static void set_signal_stack(unsigned a, unsigned b) {
  stack_t stack = {signal_stack, a % 4 ? 0 : SS_DISABLE, sizeof signal_stack - b * 16};
  note(CALL(sigaltstack, &stack, NULL));
}

static void set_timer(unsigned a, unsigned b) {
  struct itimerval timer = {{b % 4 * 1000}, {b % 4 * 1000}};
  note(CALL(setitimer, a % 3, &timer, NULL));
}

static void change_folder(unsigned a, unsigned b) { note(CALL(chdir, folders[a % 3])); }
static void set_umask(unsigned a, unsigned b) { note(CALL(umask, a)); }

const struct operation kernel_operations[] = {
    OPERATION(open_device, 50, BEFORE_MAIN),
    OPERATION(open_pipe, 15, BEFORE_INPUT),
    OPERATION(close_one, 40, BEFORE_MAIN),
    OPERATION(close_from, 5, BEFORE_INPUT),
    OPERATION(copy, 20, BEFORE_MAIN),
    OPERATION(copy_onto, 30, BEFORE_MAIN),
    OPERATION(mark, 15, BEFORE_MAIN),
    OPERATION(set_handler, 50, BEFORE_MAIN),
    OPERATION(set_mask, 30, BEFORE_INPUT),
    OPERATION(send_signal, 40, BEFORE_INPUT),
    OPERATION(set_signal_stack, 10, BEFORE_MAIN),
    OPERATION(set_timer, 15, BEFORE_MAIN),
    OPERATION(change_folder, 15, BEFORE_MAIN),
    OPERATION(set_umask, 15, BEFORE_MAIN),
    {0},
};

void prepare_kernel(void) {
  open_device(0, 0);
  open_device(1, 200);
  chdir("/");
}

static void observe_descriptor(int fd) {
  struct stat info;
  int flags = fcntl(fd, F_GETFD);
  note(flags);
  if (flags >= 0 && fstat(fd, &info) == 0) note((info.st_mode & S_IFMT) + info.st_rdev);
}

static void observe_signals(void) {
  sigset_t blocked = {0}, pending = {0};
  struct sigaction action = {0};
  stack_t stack = {0};
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  sigpending(&pending);
  note(*(long *)&blocked);
  note(*(long *)&pending);
  note(handled);
  for (unsigned i = 0; i < 6; i++) {
    sigaction(signals[i], NULL, &action);
    note(action.sa_handler == handle ? action.sa_flags : (long)action.sa_handler);
  }
  sigaltstack(NULL, &stack);
  note(stack.ss_flags + stack.ss_size);
}

// The file creation mask cannot be read without setting it, so only set_umask notes it.
void observe_kernel(void) {
  struct itimerval timer = {0};
  struct stat folder;
  for (int fd = FIRST_FD; fd < FIRST_FD + FDS; fd++) observe_descriptor(fd);
  observe_descriptor(HIGH_FD);
  observe_signals();
  for (int which = 0; which < 3; which++) note(getitimer(which, &timer) + timer.it_interval.tv_sec);
  note(stat(".", &folder) + folder.st_ino + folder.st_dev);
}
