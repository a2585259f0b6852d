// Gives libdw the registers and the memory of a stopped, traced process.
#ifndef CLOSUREX_TRIAGE_ATTACH_H
#define CLOSUREX_TRIAGE_ATTACH_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

// Must last as long as the session.
struct attachment {
  pid_t tid;
  Dwarf_Word signature; // the bits of a return address in which the CPU signs it
};

// For unwinding the thread that `attachment` names.
bool attach_unwinder(Dwfl *session, pid_t pid, struct attachment *attachment);

#endif
