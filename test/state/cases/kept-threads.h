// Threads that are older than the snapshot, each blocked in its own way until the run calls on it.
#ifndef KEPT_THREADS_H
#define KEPT_THREADS_H

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>

#include "case.h"

static sem_t ready, answered, jobs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t pool_worker, signal_waiter;
static int pipes[2][2], is_called, total;
static _Thread_local int own_count;

// Shows what the thread has kept, and spoils it.
static void answer(const char *name, long result, int *on_stack) {
  sigset_t mask, more, pending;
  char own_name[16] = "";
  prctl(PR_GET_NAME, own_name);
  sigpending(&pending);
  dprintf(1, "named %s, pending %d\n", own_name, sigismember(&pending, SIGUSR2));
  sigemptyset(&more);
  sigaddset(&more, SIGWINCH);
  pthread_sigmask(SIG_BLOCK, &more, &mask);
  dprintf(1, "%s: result %ld, stack %d, own %d, total %d, mask %d, fresh clock %d\n", name, result,
          ++*on_stack, ++own_count, ++total, sigismember(&mask, SIGWINCH),
          milliseconds(CLOCK_THREAD_CPUTIME_ID) < 30);
  if (is("burn")) uncounted_burn(12);
  if (is("exit")) exit(5);
  if (is("crash")) abort();
  if (is("rename")) prctl(PR_SET_NAME, "renamed");
  sem_post(&answered);
  if (is("end")) pthread_exit(NULL);
}

static long by_semaphore(void) { return sem_wait(&jobs); }

static long by_deadline(void) {
  struct timespec deadline;
  int result = 0;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 100;
  pthread_mutex_lock(&lock);
  if (!is_called) result = pthread_cond_timedwait(&changed, &lock, &deadline);
  is_called = 0;
  pthread_mutex_unlock(&lock);
  return result;
}

static long by_poll(void) {
  long result = poll(&(struct pollfd){pipes[0][0], POLLIN}, 1, 100000);
  return result + 10 * read(pipes[0][0], &(char){0}, 1);
}

static long by_epoll(void) {
  struct epoll_event event = {EPOLLIN};
  int set = epoll_create1(0);
  epoll_ctl(set, EPOLL_CTL_ADD, pipes[1][0], &event);
  long result = epoll_wait(set, &event, 1, -1);
  return result + 10 * read(pipes[1][0], &(char){0}, 1);
}

static long by_signal(void) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  return sigwaitinfo(&wanted, NULL);
}

static long by_nothing(void) { return sleep(100); }

static const struct way {
  const char *name;
  long (*wait)(void);
} ways[] = {{"semaphore", by_semaphore}, {"signal", by_signal}, {"sleep", by_nothing},
            {"deadline", by_deadline},   {"poll", by_poll},     {"epoll", by_epoll}};

static void *serve(void *argument) {
  const struct way *way = argument;
  int on_stack = 0;
  sem_post(&ready);
  for (;;) answer(way->name, way->wait(), &on_stack);
}

static void start_threads(int count) {
  sigset_t all, old;
  sigfillset(&all);
  sigdelset(&all, SIGWINCH);
  pthread_sigmask(SIG_BLOCK, &all, &old);
  for (int i = 0; i < count; i++) {
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, serve, (void *)&ways[i]) == 0);
    if (i == 0) pool_worker = thread;
    if (i == 1) signal_waiter = thread;
    sem_wait(&ready);
  }
  pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static void call_on_a_thread(void) {
  read_word();
  if (is("nobody")) return;
  if (is("deadline")) {
    pthread_mutex_lock(&lock);
    is_called = 1;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
  } else if (is("poll") || is("epoll")) {
    write(pipes[is("epoll")][1], "x", 1);
  } else if (is("signal")) {
    pthread_kill(signal_waiter, SIGUSR1);
  } else if (is("pending")) { // it stays asleep, with the signal blocked
    pthread_kill(pool_worker, SIGUSR2);
    return;
  } else {
    sem_post(&jobs);
  }
  sem_wait(&answered);
  if (is("end")) pthread_join(pool_worker, NULL);
}

#endif
