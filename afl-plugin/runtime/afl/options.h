/* What afl-fuzz's command line says that it does not tell its target. */
#ifndef AFL_PLUGIN_RUNTIME_AFL_OPTIONS_H
#define AFL_PLUGIN_RUNTIME_AFL_OPTIONS_H

#include "afl-plugin/runtime/afl/afl.h"

struct fuzzer_options {
  bool has_other_binary; /* -c, -w */
  bool has_large_inputs; /* over AFL_MAX_INPUT */
  char extension[64];    /* -e */
  char file[512];        /* -f */
};

/* False if the fuzzer cannot be found, or its command line read. */
bool fuzzer_read_options(struct fuzzer_options *options);

#endif
