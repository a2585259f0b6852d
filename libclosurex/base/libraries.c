/* dlsym would need dlopen to name a library, which allocates and makes the linker warn about every
 * static executable. So this reads the headers and the hash tables itself. */
#include <link.h>
#include <sys/auxv.h>

#include "libclosurex/base/libc-names.h"
#include "libclosurex/base/libraries.h"
#include "libclosurex/base/text.h"

#pragma weak _r_debug
extern const char __ehdr_start[] __attribute__((weak, visibility("hidden")));
extern const struct cx_linked_name __closurex_static_libc[]
    __attribute__((weak, visibility("hidden")));

enum { HIDDEN_VERSION = 0x8000 };

struct hash_table {
  uint32_t bucket_count, first_symbol, filter_words, filter_shift;
  uint64_t filter[]; /* then the buckets, then a hash for each symbol; bit 0 ends a chain */
};

struct cx_library cx_library_at(const void *header) {
  const Elf64_Ehdr *file = header;
  if (!file) return (struct cx_library){0};
  struct cx_library library = {.bias = file->e_type == ET_DYN ? (uintptr_t)header : 0,
                               .is_executable = header == __ehdr_start};
  const Elf64_Phdr *first = (const void *)((const char *)header + file->e_phoff);
  for (const Elf64_Phdr *part = first; part < first + file->e_phnum; part++) {
    uintptr_t start = library.bias + part->p_vaddr;
    if (part->p_type == PT_DYNAMIC) library.dynamic = (const void *)start;
    if (part->p_type == PT_GNU_EH_FRAME) library.unwind_index = (const void *)start;
    if (part->p_type == PT_LOAD)
      cx_extend(&library.image, (struct cx_range){start, start + part->p_memsz});
    if (part->p_type == PT_LOAD && part->p_flags & PF_X)
      library.code = (struct cx_range){start, start + part->p_filesz};
  }
  return library;
}

static const void *find_loaded(const char *name) {
  for (const struct link_map *map = &_r_debug ? _r_debug.r_map : NULL; map; map = map->l_next)
    if (map->l_name && cx_find(map->l_name, name)) return (const void *)map->l_addr;
  return NULL;
}

struct cx_library cx_libc(void) {
  return cx_library_at(find_loaded("/libc.so.6") ?: __ehdr_start);
}

struct cx_library cx_libpthread(void) {
  struct cx_library library = cx_library_at(find_loaded("/libpthread.so.0"));
  return cx_function_in(&library, "read") ? library : (struct cx_library){0};
}

bool cx_knows_libc(void) {
  return __register_atfork && (__closurex_static_libc || find_loaded("/libc.so.6"));
}

bool cx_libc_has_threads(void) {
  enum { MERGED_IN = 34 };
  const char *(*version)(void) = (void *)cx_libc_symbol("gnu_get_libc_version");
  const char *minor = version ? cx_after(version(), "2.") : NULL;
  return (minor ? cx_parse(&minor, 10) : __GLIBC_MINOR__) >= MERGED_IN;
}

struct cx_library cx_vdso(void) {
  return cx_library_at((const void *)getauxval(AT_SYSINFO_EHDR));
}

/* Three words, the last a count; then for each function in order two offsets from the index: its
 * own and its record's. A record's third word leads to the function again, and its fourth is the
 * size. */
struct cx_range cx_function_around(const struct cx_library *library, uintptr_t address) {
  enum { USUAL_ENCODINGS = 0x3b031b01, HEADING = 3 };
  const int32_t *index = library->unwind_index;
  uintptr_t found = 0;
  const int32_t *record = NULL;
  for (int32_t low = 0, high = index && *index == USUAL_ENCODINGS ? index[2] : 0; low < high;) {
    int32_t middle = low + (high - low) / 2;
    uintptr_t start = (uintptr_t)index + index[HEADING + 2 * middle];
    if (start > address) {
      high = middle;
      continue;
    }
    found = start;
    record = (const void *)((const char *)index + index[HEADING + 2 * middle + 1]);
    low = middle + 1;
  }
  if (!record || (uintptr_t)&record[2] + record[2] != found || address >= found + record[3])
    return (struct cx_range){0};
  return (struct cx_range){found, found + record[3]};
}

/* The dynamic linker relocates these entries only where it can write to them. */
static const void *table(const struct cx_library *library, Elf64_Sxword tag) {
  for (const Elf64_Dyn *entry = library->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
    uintptr_t address = entry->d_un.d_ptr;
    if (entry->d_tag == tag)
      return (const void *)(address < library->bias ? address + library->bias : address);
  }
  return NULL;
}

static uintptr_t address_of(const struct cx_library *library, const Elf64_Sym *symbol) {
  uintptr_t address = library->bias + symbol->st_value;
  bool is_resolver = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
  return is_resolver ? ((uintptr_t(*)(void))address)() : address;
}

/* 0 unless the symbol at that index is the current definition of the name. */
static uintptr_t try_symbol(const struct cx_library *library, uint32_t index, const char *name) {
  const Elf64_Sym *symbols = table(library, DT_SYMTAB);
  const char *names = table(library, DT_STRTAB);
  const Elf64_Versym *versions = table(library, DT_VERSYM);
  if (!symbols || !names || symbols[index].st_shndx == SHN_UNDEF ||
      (versions && versions[index] & HIDDEN_VERSION))
    return 0;
  return cx_equal(names + symbols[index].st_name, name) ? address_of(library, &symbols[index]) : 0;
}

/* The vDSO of an older arm64 kernel has only the older table, whose second word counts symbols. */
static uintptr_t try_every_symbol(const struct cx_library *library, const char *name) {
  const uint32_t *counts = table(library, DT_HASH);
  uintptr_t found = 0;
  for (uint32_t index = 1; counts && index < counts[1] && !found; index++)
    found = try_symbol(library, index, name);
  return found;
}

uintptr_t cx_function_in(const struct cx_library *library, const char *name) {
  const struct hash_table *hashes = table(library, DT_GNU_HASH);
  if (!hashes) return try_every_symbol(library, name);
  uint32_t hash = 5381;
  for (const char *letter = name; *letter; letter++) hash = hash * 33 + (uint8_t)*letter;
  const uint32_t *buckets = (const uint32_t *)(hashes->filter + hashes->filter_words);
  const uint32_t *chains = buckets + hashes->bucket_count;
  for (uint32_t index = buckets[hash % hashes->bucket_count]; index; index++) {
    uintptr_t found = try_symbol(library, index, name);
    if (found || chains[index - hashes->first_symbol] & 1) return found;
  }
  return 0;
}

uintptr_t cx_libc_symbol(const char *name) {
  struct cx_library libc = cx_libc();
  if (!libc.is_executable) {
    struct cx_library loader = cx_library_at((const void *)_r_debug.r_ldbase);
    return cx_function_in(&libc, name) ?: cx_function_in(&loader, name);
  }
  for (const struct cx_linked_name *row = __closurex_static_libc; row && row->name; row++)
    if (cx_equal(row->name, name)) return (uintptr_t)(row->wrapped ?: row->linked);
  return 0;
}
