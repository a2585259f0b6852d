// A statically linked program runs its destructors in every run.
//
// expect: in-place
// flags: -static
#include <stdio.h>

__attribute__((destructor)) static void last(void) { puts("destructor"); }

int main(void) { return puts("main") < 0; }
