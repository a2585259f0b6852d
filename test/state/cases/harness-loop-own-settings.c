// What a harness sets up before __AFL_LOOP and a fork would drop is there in every run.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// expect if timer: in-place|timer_create crash
// settings: auto-checked
// rounds: 3
// forked-first: 2
// variants: alarm timer lock memory-lock pending death-signal reaper owner
#include "own-settings.h"

int main(void) {
  make_own_setting();
  while (__AFL_LOOP(1000)) {
    read_word();
    show_own_settings();
    if (is("crash")) abort();
  }
  return 0;
}
