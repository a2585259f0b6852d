/* What afl-fuzz's command line says that it does not tell its target. */
#ifndef AFL_PLUGIN_RUNTIME_FUZZER_H
#define AFL_PLUGIN_RUNTIME_FUZZER_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

struct fuzzer_options {
  bool has_cmplog;       /* -c */
  bool has_large_inputs; /* -G above what shared memory holds */
  char extension[64];    /* -e */
  char file[512];        /* -f */
};

/* False if the command line cannot be read. */
bool fuzzer_read_options(struct fuzzer_options *options);

#pragma GCC visibility pop
#endif
