// A kept thread may end the run. One that ends or changes itself for good costs a new start-up.
//
// inputs: job exit crash rename end
// outcomes: 'exit 0' 'exit 5' 'signal SIGABRT' 'exit 0' 'exit 0'
// expect: in-place in-place crash prctl exit
// rounds: 2
// compare: outcome stdout
// settings: auto auto-checked
// flags: -pthread
#include "kept-threads.h"

int main(void) {
  MUST(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0);
  start_threads(6);
  while (__AFL_LOOP(1000)) call_on_a_thread();
}
