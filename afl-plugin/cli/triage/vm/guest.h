// This program as the first process of a virtual machine.
#ifndef CLOSUREX_TRIAGE_VM_GUEST_H
#define CLOSUREX_TRIAGE_VM_GUEST_H

// The argument of a subcommand that selects it. It is not a public interface.
#define GUEST_ARGUMENT "--internal-guest"

// Sets the machine up, and then calls `work` with the words of each job that the host sends, as the
// first process of that job. It refuses to run anywhere but in a machine that we have booted.
_Noreturn void serve_as_guest(int (*work)(char **words));

#endif
