// Threads that a harness starts before its loop are put back into their waits, with no EINTR.
//
// inputs: nobody job deadline poll epoll signal pending burn
// expect: in-place
// sanitizers: none address
// compare: outcome stdout
// settings: auto auto-checked
// flags: -pthread
#include "kept-threads.h"

int main(void) {
  MUST(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0);
  start_threads(6);
  while (__AFL_LOOP(1000)) call_on_a_thread();
}
