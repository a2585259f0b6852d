// Crashes below a function that is inlined. The test knows the line numbers.
#include <stdio.h>

static int *volatile nowhere;
static volatile int sink;

__attribute__((noinline)) static int load(void) { return *nowhere; }

__attribute__((always_inline)) static inline void inlined(void) { sink = load(); }

__attribute__((noinline)) static void outer(void) { inlined(), sink++; }

int main(void) { return getchar() == '!' ? outer(), 1 : 0; }
