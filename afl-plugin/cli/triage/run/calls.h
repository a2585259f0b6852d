// What a traced target asks of the files and the network, so that triage can tell which files a
// bundle needs and whether the sandbox is in the target's way.
#ifndef CLOSUREX_TRIAGE_CALLS_H
#define CLOSUREX_TRIAGE_CALLS_H

#include <jansson.h>
#include <sys/types.h>

// Looks at the system call at which `tid` is stopped, and adds to these members of `result`:
//   read     paths of the files that it opened to read, and had not made itself
//   written  paths of the files that it made or overwrote
//   failed   paths that it could not open
//   refused  text: the first thing it tried that the sandbox never allows
void note_call(pid_t tid, json_t *result);

#endif
