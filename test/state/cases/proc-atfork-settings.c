// What a pthread_atfork child handler sets up for its own process is there in every run.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// expect if alarm: forked
// expect if timer: forked
// expect if lock: forked
// expect if pending: forked
// settings: auto
// rounds: 3
// variants: alarm timer lock memory-lock pending death-signal reaper owner
#include "own-settings.h"

BEFORE_MAIN { pthread_atfork(NULL, NULL, make_own_setting); }

int main(void) {
  read_word();
  show_own_settings();
  if (is("crash")) abort();
  return 0;
}
