// A tight seccomp filter installed before the input is read lets every run through.
//
// inputs: a b
// expect: prctl
#include "filter.h"

int main(void) {
  allow_only_basics();
  read_word();
  puts(word);
  return 0;
}
