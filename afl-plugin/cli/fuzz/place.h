// Where this launcher stands: its rank in a cluster, and the cores that it fills.
#ifndef CLOSUREX_FUZZ_PLACE_H
#define CLOSUREX_FUZZ_PLACE_H

#include "afl-plugin/cli/fuzz/options.h"

enum { ANY_CORE = -1 };

struct place {
  int rank; // 0 outside a cluster
  bool in_cluster;
  int jobs;
  int *cores; // one for each job, or ANY_CORE
};

struct place find_place(const struct fuzz_options *options);

#endif
