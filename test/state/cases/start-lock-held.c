// A lock that stores its owner's thread id, taken during start-up, belongs to the run.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// variants: recursive checked write on-heap
#include "case.h"

static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;

int main(void) {
  word = getenv("VARIANT");
  pthread_mutex_t *mutex = is("write") ? NULL : is("checked") ? &checked : &recursive;
  if (is("on-heap")) mutex = memcpy(malloc(sizeof *mutex), mutex, sizeof *mutex);
  MUST((mutex ? pthread_mutex_lock(mutex) : pthread_rwlock_wrlock(&shared)) == 0);
  if (getchar() == 'c') abort();
  SHOW(mutex ? pthread_mutex_unlock(mutex) : pthread_rwlock_unlock(&shared));
  SHOW(mutex ? pthread_mutex_trylock(mutex) : pthread_rwlock_trywrlock(&shared));
  return 0;
}
