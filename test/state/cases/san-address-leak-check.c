// AddressSanitizer's leak check at exit blames the run that leaked and no other.
//
// inputs: leak free
// outcomes: 'signal SIGABRT' 'exit 0'
// expect: crash in-place
// flags: -fsanitize=address
// env: ASAN_OPTIONS=abort_on_error=1:detect_leaks=1:symbolize=0
// rounds: 3
#include "case.h"

static void *volatile block;

int main(void) {
  read_word();
  for (int i = 0; i < 20; i++) {
    block = malloc(64);
    if (is("free")) free(block);
  }
  return 0;
}
