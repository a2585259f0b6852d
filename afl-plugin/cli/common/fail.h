// Messages to the user on standard error, and giving up.
#ifndef CLOSUREX_CLI_FAIL_H
#define CLOSUREX_CLI_FAIL_H

// Sets the exit status of fail(). It is 2 until a subcommand picks another.
void set_failure_status(int status);

// Prints `closurex: MESSAGE`. Control characters in it, other than newlines, are escaped.
__attribute__((format(printf, 1, 2))) void notice(const char *pattern, ...);

// Prints a notice and leaves through exit(). Say what failed, the likely cause and the cure.
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *pattern, ...);

// Gives up after an allocation has failed.
_Noreturn void fail_out_of_memory(void);

#endif
