// Threads that a run leaves are ended in place, whatever they do and whichever thread ends the run.
// One that blocks every signal behind libc's back costs a new process, and never a hang.
//
// inputs: asleep spinning allocating breeding worker-exits both-exit deaf
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'exit 0' 'exit 3' 'exit 3' 'exit 0'
// expect: in-place in-place in-place in-place in-place in-place thread-alive
// rounds: 3
// compare: outcome stdout
// settings: auto auto-checked
// flags: -pthread
#include <semaphore.h>

#include "case.h"

static sem_t started;
static int runs;

static void *rest(void *unused) {
  for (;;) pause();
}

static void *work(void *unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  if (is("deaf")) syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){-1}, NULL, sizeof(long));
  sem_post(&started);
  if (is("worker-exits") || is("both-exit")) _exit(3);
  for (int i = 0; i < 20 && is("breeding"); i++) pthread_create(&(pthread_t){0}, NULL, rest, NULL);
  while (is("allocating")) munmap(filled_pages(8, 1), 8 * PAGE);
  while (is("spinning")) runs++;
  return rest(NULL);
}

int main(void) {
  read_word();
  SHOW(runs++);
  SHOW(process_status("Threads:"));
  for (int i = 0; i < 2; i++) MUST(pthread_create(&(pthread_t){0}, NULL, work, NULL) == 0);
  sem_wait(&started);
  sem_wait(&started);
  if (is("worker-exits")) rest(NULL);
  _exit(is("both-exit") ? 3 : 0);
}
