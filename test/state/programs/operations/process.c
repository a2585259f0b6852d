// Operations on libc's own state, threads and children, rarer settings, and ways to end a run.
#include "operations.h"

#include <fenv.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

static volatile char pages[16][PAGE];
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void goodbye(void) { puts("goodbye"); }
static void *scribble(void *page) { return pages[(long)page % 16][0]++, NULL; }

static void draw_random(unsigned a, unsigned b) { note(rand()); }
static void set_variable(unsigned a, unsigned b) { setenv("OPERATION", (char[]){a | 1, 0}, b % 2); }
static void set_rounding(unsigned a, unsigned b) { fesetround(a % 4 << 10); }
static void print_buffered(unsigned a, unsigned b) { printf("buffered %u\n", a); }
static void add_exit_handler(unsigned a, unsigned b) { atexit(goodbye); }
static void take_lock(unsigned a, unsigned b) { note(pthread_mutex_trylock(&lock)); }

static void join_thread(unsigned a, unsigned b) {
  pthread_t thread;
  note(pthread_create(&thread, NULL, scribble, (void *)(long)a) || pthread_join(thread, NULL));
}

// The thread counts no edges, and blocks every signal so that they still reach the main thread.
static void leave_thread(unsigned a, unsigned b) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  note(pthread_create(&(pthread_t){0}, NULL, (void *(*)(void *))pause, NULL));
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static sem_t jobs, answers;
static unsigned job, workers;
static _Thread_local long jobs_done;

// AFL++ leaves a function of such a name alone: when its loop comes round is a matter of chance.
static void *serve(void *unused) __asm__("ign.serve");
static void *serve(void *unused) {
  for (;;) {
    note(sem_wait(&jobs));
    note(++jobs_done + pages[job % 16][0]++);
    if (job > 250) exit(7);
    sem_post(&answers);
  }
}

// Started before the input is read, it is kept.
static void call_worker(unsigned a, unsigned b) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  if (!workers++) {
    sem_init(&jobs, 0, 0);
    sem_init(&answers, 0, 0);
    note(pthread_create(&(pthread_t){0}, NULL, serve, NULL));
  }
  job = a;
  if (b % 4) sem_post(&jobs), sem_wait(&answers);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void run_child(unsigned a, unsigned b) {
  int status;
  pid_t child = b % 2 ? fork() : vfork();
  if (child == 0) pages[a % 16][0]++, _exit(a);
  note(waitpid(child, &status, 0) == child ? status : -1);
}

static void create_timer(unsigned a, unsigned b) {
  timer_t timer;
  note(timer_create(CLOCK_MONOTONIC, NULL, &timer) ? -1 : (long)timer);
}

static void set_slack(unsigned a, unsigned b) { note(CALL(prctl, PR_SET_TIMERSLACK, a + 1L)); }

static void lower_limit(unsigned a, unsigned b) {
  note(CALL(setrlimit, RLIMIT_MSGQUEUE, &(struct rlimit){a, a}));
}

static void end_by_exit(unsigned a, unsigned b) { exit(a); }
static void end_at_once(unsigned a, unsigned b) {
  by_assembly ? assembly_call(SYS_exit_group, a) : _exit(a);
}
static void end_by_crash(unsigned a, unsigned b) { a % 2 ? abort() : __builtin_trap(); }

const struct operation process_operations[] = {
    OPERATION(draw_random, 15, BEFORE_MAIN),
    OPERATION(set_variable, 15, BEFORE_MAIN),
    OPERATION(set_rounding, 10, BEFORE_MAIN),
    OPERATION(print_buffered, 15, BEFORE_MAIN),
    OPERATION(add_exit_handler, 10, BEFORE_MAIN),
    OPERATION(take_lock, 5, BEFORE_INPUT),
    OPERATION(join_thread, 6, BEFORE_MAIN),
    OPERATION(leave_thread, 4, BEFORE_INPUT),
    OPERATION(call_worker, 12, BEFORE_INPUT),
    OPERATION(run_child, 4, BEFORE_INPUT),
    OPERATION(create_timer, 1, BEFORE_INPUT),
    OPERATION(set_slack, 1, BEFORE_INPUT),
    OPERATION(lower_limit, 1, BEFORE_MAIN),
    OPERATION(end_by_exit, 10, AFTER_INPUT),
    OPERATION(end_at_once, 3, AFTER_INPUT),
    OPERATION(end_by_crash, 1, AFTER_INPUT),
    {0},
};

void observe_process(void) {
  siginfo_t child = {0};
  struct rlimit limit = {0};
  const char *variable = getenv("OPERATION");
  for (int i = 0; i < 16; i++) note(pages[i][0]);
  note(variable ? *variable : 0);
  note(fegetround());
  note(prctl(PR_GET_TIMERSLACK));
  note(getrlimit(RLIMIT_MSGQUEUE, &limit) + limit.rlim_cur);
  note(waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) + child.si_code);
}
