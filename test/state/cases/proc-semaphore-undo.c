// A System V semaphore taken with SEM_UNDO is given back when the run ends.
//
// inputs: take none
// expect: semtimedop in-place
#include "case.h"
#include <sys/sem.h>

static int semaphore;

// The set outlives its users, so a detached process removes it when the last of them has gone.
UNCOUNTED static void uncounted_remove_later(void) {
  int ends[2];
  MUST(pipe(ends) == 0);
  if (fork()) return;
  setsid();
  dup2(ends[0], 0);
  closefrom(1);
  read(0, input, 1);
  _exit(semctl(semaphore, 0, IPC_RMID));
}

BEFORE_MAIN {
  semaphore = semget(IPC_PRIVATE, 1, 0600);
  semctl(semaphore, 0, SETVAL, 5);
  uncounted_remove_later();
}

int main(void) {
  read_word();
  NEEDS(semaphore >= 0);
  SHOW(semctl(semaphore, 0, GETVAL));
  if (is("take")) MUST(semop(semaphore, &(struct sembuf){0, -1, SEM_UNDO | IPC_NOWAIT}, 1) == 0);
  return 0;
}
