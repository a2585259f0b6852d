// A mutex left locked is free again, pthread_once runs again and thread keys start over.
//
// inputs: a b
// expect: in-place
// flags: -pthread
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;

static void initialise(void) {
  puts("initialising");
  pthread_key_create(&key, NULL);
}

int main(void) {
  printf("lock was free %d\n", pthread_mutex_trylock(&lock) == 0);
  pthread_once(&once, initialise);
  printf("value set %d\n", pthread_getspecific(key) != NULL);
  pthread_setspecific(key, &lock);
  return 0;
}
