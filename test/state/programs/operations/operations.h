// The property test's program takes its input as a list of operations that change state, and
// prints digests of all that it can observe. This is what its files share.
//
// Nothing noted may depend on an address, a pid or the time: two builds must print the same.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../cases/assembly-call.h"

// The earliest moment at which an operation may be made.
enum moment { BEFORE_MAIN, BEFORE_INPUT, AFTER_INPUT };

struct operation {
  const char *name;
  int weight; // Those that cost a new process are rare, so that many runs share one.
  enum moment earliest;
  void (*apply)(unsigned a, unsigned b);
};

#define OPERATION(name, weight, earliest)                                                          \
  { #name, weight, earliest, name }

// Each list ends with an empty entry.
extern const struct operation memory_operations[], kernel_operations[], process_operations[],
    surrounding_operations[];

void prepare_memory(void), prepare_kernel(void), prepare_fork_handler(void);
void observe_memory(void), observe_kernel(void), observe_process(void), observe_surroundings(void);

// Adds a value to the digest.
void note(long value);

// Makes a system call through libc or by an instruction of our own, as the operation's byte says.
extern int by_assembly;
#define CALL(name, ...)                                                                            \
  (by_assembly ? assembly_call(SYS_##name, __VA_ARGS__, 0L, 0L, 0L, 0L, 0L)                        \
               : (long)name(__VA_ARGS__))
