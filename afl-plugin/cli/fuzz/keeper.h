// An instance in a virtual machine. On the host, a keeper stands in for its guard: it takes the
// same standard streams and gives the same exit status, and the real guard runs in the machine.
#ifndef CLOSUREX_FUZZ_KEEPER_H
#define CLOSUREX_FUZZ_KEEPER_H

#include "afl-plugin/cli/fuzz/role.h"

// Boots a machine once, to learn how that works here. Fails with a message if it does not.
void try_vm(const struct fuzz_options *options);

// `instance` is the instance's folder.
int keeper_main(const struct fuzz_options *options, const struct role *role, const char *instance,
                const struct strings *guard_arguments);

#endif
