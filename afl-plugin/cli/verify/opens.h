// Hearing of each file that a server's processes are about to write, through a seccomp filter.
// A process can have only one such listener, and runs in place need the runtime's. So this serves
// under the fork server only.
#ifndef CLOSUREX_CLI_VERIFY_OPENS_H
#define CLOSUREX_CLI_VERIFY_OPENS_H

#include <stdbool.h>

// In the new server, before it executes the target: sends the listener over the socket `parent`.
bool opens_start(int parent);
// The listener that was sent to the socket `child`, or -1.
int opens_receive(int child);

// Lets one waiting call go on. If it is to write a file, `heard` first gets that file's real path.
void opens_serve(int listener, void (*heard)(void *context, const char *path), void *context);

#endif
