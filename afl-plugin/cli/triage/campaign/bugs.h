// Grouping reproduced crashes into bugs, and giving each a bundle.
#ifndef CLOSUREX_TRIAGE_BUGS_H
#define CLOSUREX_TRIAGE_BUGS_H

#include "afl-plugin/cli/triage/campaign/findings.h"

struct bug {
  const struct finding *example; // its stack hash is the bug's ID
  size_t crashes, hangs;         // files
  json_t *sites;                 // the source lines at which they crashed
  json_t *manifest;              // NULL until it has a bundle
};

struct bugs {
  struct bug *items;
  size_t count;
};

// Sets each reproduced finding's `bug`. A bug that has a good bundle in `bundles` keeps that.
struct bugs group_findings(struct findings *findings, const char *bundles);
// Makes the bundles that are missing. `data` lists the included files.
void bundle_bugs(struct bugs *bugs, const char *bundles, const struct strings *data, int workers);

const char *bug_id(const struct bug *bug);

#endif
