// Ending the target's processes: a hung run, a server, and all of them when we are interrupted.
#ifndef CLOSUREX_CLI_VERIFY_PROCESSES_H
#define CLOSUREX_CLI_VERIFY_PROCESSES_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Makes SIGINT, SIGTERM and SIGHUP leave through exit(), at the next poll_or_quit().
void catch_interruptions(void);
void poll_or_quit(struct pollfd *watched, nfds_t count, int64_t limit_ms);

// Notes the one live server, to be ended at exit.
void adopt_server(pid_t server);
// Kills the server's process group, and returns the server's wait status.
int end_server(pid_t server);

// Kills `pid` if it still lives. Returns false, and does nothing, unless it belongs to `server`.
bool kill_descendant(pid_t server, pid_t pid);

#endif
