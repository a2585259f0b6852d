// What the files of closurex-loader share.

#ifndef CLOSUREX_LOADER_H
#define CLOSUREX_LOADER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The last edge number that AFL++'s runtime has given out. Loading instrumented code raises it.
extern uint32_t __afl_final_loc;

// LLVMFuzzerTestOneInput.
typedef int (*harness_function)(const uint8_t *data, size_t size);

// start.c: whether AFL_DUMP_MAP_SIZE was set.
bool map_size_wanted(void);

// library.c: loads the library named by argv[0] and runs its LLVMFuzzerInitialize. Exits with a
// message if the library cannot be loaded or, under a fuzzer, would give no coverage.
harness_function load_harness(int argc, char **argv);

// input.c: returns this run's input in a heap block of exactly its size. It comes from `path`, or
// with NULL from the fuzzer or standard input. Exits with a message if it cannot be read.
uint8_t *read_input(const char *path, size_t *size);

// fail.c: whether one of AFL++'s tools started this process.
bool under_fuzzer(void);

// fail.c: prints a message where the user will see it, and exits with `status`.
_Noreturn void fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
