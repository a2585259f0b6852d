// A robust mutex in shared memory that a run still holds at its end tells the next its owner died.
//
// expect: set_robust_list
// history: yes
#include "case.h"

static pthread_mutex_t *lock;

BEFORE_MAIN {
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  lock = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  MUST(pthread_mutex_init(lock, &kind) == 0);
}

int main(void) {
  read_word();
  SHOW(pthread_mutex_trylock(lock));
  pthread_mutex_consistent(lock);
  return 0;
}
