// What each cause of a replaced runner means, and what to do about it.
#ifndef CLOSUREX_CLI_STATUS_CAUSES_H
#define CLOSUREX_CLI_STATUS_CAUSES_H

struct advice {
  const char *meaning, *cure;
};

// `cause` is a word of `replaced_by` in closurex_stats. An unknown one is taken for a system call.
struct advice advice_for(const char *cause);

#endif
