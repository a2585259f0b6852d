// Stands in for the runtime, and prints each hook that is reached.

#include <stdio.h>

void __closurex_enter(void) { dprintf(1, "enter\n"); }
void __closurex_exit(int status) { dprintf(1, "exit %d\n", status); }
void __closurex_quick_exit(int status) { dprintf(1, "quick_exit %d\n", status); }
void __closurex_allocating(size_t count, size_t size) { dprintf(1, "%zu x %zu\n", count, size); }
