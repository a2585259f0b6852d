// The automatic snapshot lies after the threads that start-up has started, and keeps them.
//
// inputs: nobody job deadline signal pending
// expect: in-place
// sanitizers: none address
// compare: outcome stdout
// settings: auto auto-checked main
// flags: -pthread
#include "kept-threads.h"

static void *nothing(void *argument) { return argument; }

int main(void) {
  pthread_t brief;
  void *result = NULL;
  MUST(pthread_create(&brief, NULL, nothing, &total) == 0 && pthread_join(brief, &result) == 0);
  MUST(result == &total);
  start_threads(4);
  call_on_a_thread();
}
