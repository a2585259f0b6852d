// From addresses to function names and source lines, with libdw. Every answer is remembered, so a
// thousand crashes of one bug cost one look-up.
#ifndef CLOSUREX_TRIAGE_SYMBOLS_H
#define CLOSUREX_TRIAGE_SYMBOLS_H

#include <elfutils/libdwfl.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

// The frames at a link-time `address` of the ELF file `path`, inlined functions first. Each has
//   function  for reading        symbol  the mangled name, or +0xOFFSET if there is no name
//   file, line  "" and 0 if not known    module  the name of the ELF file
//   noreturn  true, if the function was declared so
// The list belongs to the cache.
const json_t *frames_at(const char *path, uint64_t address);

bool is_rust_symbol(const char *symbol);

// A `find_debuginfo` callback that finds nothing: a stack hash must depend on a bundle's files
// alone, and not on which debug packages a machine has.
int no_separate_debug_info(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found);

#endif
