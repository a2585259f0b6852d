// A run that writes over its neighbours and then makes an unusual call is counted once, with its
// own input.
//
// inputs: a b c d e f g h block globals
// expect: in-place
// rounds: 12
#include "case.h"

extern unsigned __afl_map_size, *__afl_fuzz_len;

int main(void) {
  read_word();
  write(1, word, strlen(word));
  if (is("block")) {
    // No hole holds this much, so it lies just below the last mapping: the fuzzer's own.
    unsigned *end = (unsigned *)mmap(NULL, 1025 * PAGE, READ_WRITE, PRIVATE, -1, 0) + 1025 * 1024;
    static unsigned spare;
    unsigned *volatile places[] = {&spare, end};
    *places[end == __afl_fuzz_len] = 2;
  }
  if (is("globals")) __afl_map_size = 0;
  if (word[1]) sched_yield();
  return 0;
}
