// A library that overrides fork, as AFL_PRELOAD libraries do.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

pid_t fork(void) { return ((pid_t(*)(void))dlsym(RTLD_NEXT, "fork"))(); }
