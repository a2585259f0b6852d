// Leaving with the status of a failure. It needs no memory, so the allocator may call it.
#ifndef CLOSUREX_CLI_QUIT_H
#define CLOSUREX_CLI_QUIT_H

// Sets the exit status of a failure. It is 2 until a subcommand picks another.
void set_failure_status(int status);

// Leaves through exit().
_Noreturn void quit_failing(void);
// Gives up after an allocation has failed.
_Noreturn void fail_out_of_memory(void);

#endif
