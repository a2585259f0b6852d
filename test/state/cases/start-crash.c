// A crash before the input is read is every run's result, with the output and coverage up to it.
//
// outcomes: 'signal SIGSEGV'
// expect: crash
#include "case.h"

int main(void) {
  SHOW(1);
  return *(volatile int *)0;
}
