/* Tells the user of CLOSUREX_CONNECT, if the first run is waiting for a client that will not come.
 */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_LISTENERS_H
#define AFL_PLUGIN_RUNTIME_SERVER_LISTENERS_H

#include <sys/types.h>

/* In the origin, now and then while its child lives. */
void listeners_look(pid_t child);

#endif
