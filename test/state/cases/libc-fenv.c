// The floating-point rounding mode and exception flags start from their defaults.
//
// inputs: up down zero
// expect: in-place
// flags: -lm
#include <fenv.h>
#include <stdio.h>

volatile double one = 1, three = 3, zero, result;
volatile long double wide = 1;

int main(void) {
  int c = getchar();
  printf("nearest %d, divided by zero %d\n", fegetround() == FE_TONEAREST,
         !!fetestexcept(FE_DIVBYZERO));
  printf("%a %La\n", one / three, wide / three);
  if (c == 'u') fesetround(FE_UPWARD);
  if (c == 'd') fesetround(FE_DOWNWARD);
  if (c == 'z') result = one / zero;
  return 0;
}
