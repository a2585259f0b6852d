// Nothing that a run has set going reaches a kept thread once the run is over: a signal that a
// failed write left pending, a timer's signal, or the end of a thread that it is joining.
//
// inputs: look broken-pipe timer joining
// rounds: 12
// expect: in-place
// sanitizers: none address
// compare: outcome stdout
// settings: auto auto-checked
// flags: -pthread
#include <semaphore.h>
#include <sys/time.h>

#include "case.h"

static sem_t job, done;
static volatile int ticks;

static void tick(int number) { ticks++; }

static void *rest(void *unused) {
  sem_post(&done);
  for (;;) pause();
}

static void break_a_pipe(void) {
  int ends[2];
  sigset_t broken;
  sigemptyset(&broken);
  sigaddset(&broken, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken, NULL);
  MUST(pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "x", 1) < 0);
}

static void *work(void *unused) {
  pthread_t helper;
  while (sem_wait(&job)) continue;
  if (is("broken-pipe")) break_a_pipe();
  if (is("joining")) {
    MUST(pthread_create(&helper, NULL, rest, NULL) == 0);
    dprintf(1, "joined: %d\n", pthread_join(helper, NULL));
  }
  return rest(NULL);
}

int main(void) {
  signal(SIGPIPE, SIG_DFL);
  MUST(pthread_create(&(pthread_t){0}, NULL, work, NULL) == 0);
  while (__AFL_LOOP(1000)) {
    read_word();
    SHOW(ticks);
    if (is("timer")) {
      signal(SIGALRM, tick);
      ualarm(50, 50);
    } else {
      sem_post(&job);
      sem_wait(&done);
    }
  }
}
