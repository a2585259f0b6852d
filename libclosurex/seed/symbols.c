/* Looks a name up in a loaded library's GNU hash table. dlsym would need dlopen to name the
 * library, which allocates and makes the linker warn about every static executable. */
#include "libclosurex/seed/symbols.h"
#include "libclosurex/text.h"

#pragma weak _r_debug

enum { HIDDEN_VERSION = 0x8000 };

struct hash_table {
  uint32_t bucket_count, first_symbol, filter_words, filter_shift;
  uint64_t filter[]; /* then the buckets, then a hash for each symbol; bit 0 ends a chain */
};

const struct link_map *cx_shared_libc(void) {
  for (const struct link_map *map = &_r_debug ? _r_debug.r_map : NULL; map; map = map->l_next)
    if (map->l_name && cx_find(map->l_name, "/libc.so.6")) return map;
  return NULL;
}

/* The dynamic linker relocates these entries only where it can write to them. */
static const void *table(const struct link_map *library, Elf64_Sxword tag) {
  for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
    uintptr_t address = entry->d_un.d_ptr;
    if (entry->d_tag == tag)
      return (const void *)(address < library->l_addr ? address + library->l_addr : address);
  }
  return NULL;
}

static uintptr_t address_of(const struct link_map *library, const Elf64_Sym *symbol) {
  uintptr_t address = library->l_addr + symbol->st_value;
  bool is_resolver = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
  return is_resolver ? ((uintptr_t(*)(void))address)() : address;
}

uintptr_t cx_function_in(const struct link_map *library, const char *name) {
  const struct hash_table *hashes = table(library, DT_GNU_HASH);
  const Elf64_Sym *symbols = table(library, DT_SYMTAB);
  const char *names = table(library, DT_STRTAB);
  const Elf64_Versym *versions = table(library, DT_VERSYM);
  if (!hashes || !symbols || !names) return 0;
  uint32_t hash = 5381;
  for (const char *letter = name; *letter; letter++) hash = hash * 33 + (uint8_t)*letter;
  const uint32_t *buckets = (const uint32_t *)(hashes->filter + hashes->filter_words);
  const uint32_t *chains = buckets + hashes->bucket_count;
  for (uint32_t index = buckets[hash % hashes->bucket_count]; index; index++) {
    bool is_outdated = versions && versions[index] & HIDDEN_VERSION;
    if (!is_outdated && cx_equal(names + symbols[index].st_name, name))
      return address_of(library, &symbols[index]);
    if (chains[index - hashes->first_symbol] & 1) break;
  }
  return 0;
}
