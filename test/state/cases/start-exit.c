// A program that ends without reading its input does so in every run.
//
// outcomes: 'exit 2'
// expect: in-place
#include "case.h"

int main(void) {
  puts("usage: target FILE");
  return 2;
}
