// With -DLIBRARY, a shared library with a bug; without, the program that calls it.
#include <stdio.h>

int parse(int byte);

#ifdef LIBRARY
static int *volatile nowhere;
int parse(int byte) { return byte == '!' ? *nowhere : 0; }
#else
int main(void) { return parse(getchar()) == 1; }
#endif
