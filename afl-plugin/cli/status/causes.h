// Why a run needed a new process and what to do about it, and system calls, in a user's words.
#ifndef CLOSUREX_CLI_STATUS_CAUSES_H
#define CLOSUREX_CLI_STATUS_CAUSES_H

struct advice {
  const char *meaning, *cure;
};

// `cause` is a word of `replaced_by` in closurex_stats. An unknown one is taken for a system call.
struct advice advice_for(const char *cause);

// What a system call is for, such as "opening a file"; "" if it is a rare one.
const char *purpose_of(const char *call);

#endif
