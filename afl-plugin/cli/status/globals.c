// The global variables on an executable's hot pages, from its symbol table.
#include "afl-plugin/cli/status/globals.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/text.h"

static uint64_t page_of(uint64_t address) { return address - address % (uint64_t)getpagesize(); }

struct pages {
  uint64_t *addresses; // ascending
  size_t count;
};

struct global {
  const char *name;
  uint64_t address, size;
  size_t hot_pages;
};

struct executable {
  char *path;
  time_t modified;
  const char *problem; // why it has no globals, or NULL
  struct global *globals;
  size_t count;
  struct executable *next;
};

static int by_address(const void *left, const void *right) {
  uint64_t one = *(const uint64_t *)left;
  uint64_t other = *(const uint64_t *)right;
  return (one > other) - (one < other);
}

static struct pages read_pages(const struct stats *stats) {
  const char *text = stats_text(stats, "hot_addresses");
  struct pages pages = {allocate(strlen(text), sizeof(uint64_t)), 0};
  for (char *end = NULL; *text; text = end) {
    pages.addresses[pages.count++] = page_of(strtoull(text, &end, 16));
    if (end == text) fail_damaged(stats, "hot_addresses holds '%s'", text);
  }
  qsort(pages.addresses, pages.count, sizeof(uint64_t), by_address);
  return pages;
}

static size_t count_below(const struct pages *pages, uint64_t address) {
  size_t low = 0;
  for (size_t high = pages->count; low < high;) {
    size_t middle = (low + high) / 2;
    if (pages->addresses[middle] < address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// The compiler, the C library, AFL++ and the sanitizers have variables that a user cannot act on.
// `source` is the file that a static variable comes from, or "".
static bool is_programs_own(const char *name, const char *source) {
  static const char *const names[] = {
      "__",          "_ZN6__asan",       "_ZN6__lsan",         "_ZN6__msan",
      "_ZN7__ubsan", "_ZN11__sanitizer", "_ZN14__interception"};
  static const char *const sources[] = {"crtstuff.c", "afl-compiler-rt", "asan_",     "lsan_",
                                        "msan_",      "ubsan_",          "sanitizer_"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (starts_with(name, names[i])) return false;
  for (size_t i = 0; i < COUNT_OF(sources); i++)
    if (starts_with(source, sources[i])) return false;
  const char *local = strrchr(name, '.'); // __AFL_INIT and __AFL_LOOP declare _A and _B
  if (local && (strcmp(local, "._A") == 0 || strcmp(local, "._B") == 0)) return false;
  return *name && !strchr(name, '@');
}

static bool is_runtimes(Elf *elf, const GElf_Sym *symbol) {
  size_t names = 0;
  GElf_Shdr header;
  if (elf_getshdrstrndx(elf, &names) != 0 ||
      !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header))
    return false;
  const char *section = elf_strptr(elf, names, header.sh_name);
  return section && starts_with(section, ".closurex.");
}

static int by_weight(const void *left, const void *right) {
  const struct global *one = left;
  const struct global *other = right;
  if (one->hot_pages != other->hot_pages) return one->hot_pages < other->hot_pages ? 1 : -1;
  if (one->size != other->size) return one->size < other->size ? 1 : -1;
  return strcmp(one->name, other->name);
}

static void add_variables(Elf *elf, Elf_Scn *table, const GElf_Shdr *header,
                          struct executable *executable) {
  Elf_Data *data = elf_getdata(table, NULL);
  executable->globals =
      allocate(data ? data->d_size / sizeof(Elf32_Sym) : 0, sizeof(struct global));
  const char *source = "";
  GElf_Sym symbol;
  for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
    const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
    if (!name) continue;
    if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) source = name;
    if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL) source = "";
    if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size &&
        is_programs_own(name, source) && !is_runtimes(elf, &symbol))
      executable->globals[executable->count++] =
          (struct global){copy_string(name), symbol.st_value, symbol.st_size, 0};
  }
}

// Each of these returns NULL, or why it cannot name the globals.
static const char *read_elf(Elf *elf, struct executable *executable) {
  if (elf_kind(elf) != ELF_K_ELF) return "it is not an ELF file";
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB) continue;
    add_variables(elf, section, &header, executable);
    return NULL;
  }
  return "it is stripped";
}

static const char *read_executable(struct executable *executable) {
  int fd = open(executable->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return strerror(errno);
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
  const char *problem = read_elf(elf, executable);
  elf_end(elf);
  close(fd);
  return problem;
}

// A campaign's many instances run few executables, so each is read once and kept.
static const struct executable *find_executable(const char *path, time_t modified) {
  static struct executable *known;
  for (const struct executable *one = known; one; one = one->next)
    if (one->modified == modified && strcmp(one->path, path) == 0) return one;
  struct executable *executable = allocate(1, sizeof *executable);
  *executable = (struct executable){.path = copy_string(path), .modified = modified, .next = known};
  executable->problem = read_executable(executable);
  return known = executable;
}

static void list_hot(const struct executable *executable, const struct pages *pages, json_t *list) {
  struct global *hot = reallocate(NULL, executable->count, sizeof *hot);
  size_t count = 0;
  for (size_t i = 0; i < executable->count; i++) {
    struct global global = executable->globals[i];
    size_t first = count_below(pages, page_of(global.address));
    if (first == pages->count || pages->addresses[first] >= global.address + global.size) continue;
    global.hot_pages = count_below(pages, global.address + global.size) - first;
    hot[count++] = global;
  }
  qsort(hot, count, sizeof *hot, by_weight);
  for (size_t i = 0; i < count; i++)
    json_array_append_new(list, json_pack("{so so so}", "name", json_text(hot[i].name), "size",
                                          json_count(hot[i].size), "hot_pages",
                                          json_count(hot[i].hot_pages)));
  free(hot);
}

static const char *search_executable(const struct stats *stats, const struct pages *pages,
                                     json_t *list) {
  const char *path = stats_text(stats, "target");
  struct stat status;
  if (stat(path, &status) != 0) return strerror(errno);
  if (status.st_mtime > (time_t)stats_count(stats, "start_time"))
    return "it has changed since the campaign started";
  const struct executable *executable = find_executable(path, status.st_mtime);
  list_hot(executable, pages, list);
  return executable->problem;
}

void add_hot_globals(json_t *server, const struct stats *stats) {
  struct pages pages = read_pages(stats);
  json_t *list = json_array();
  const char *problem = pages.count ? search_executable(stats, &pages, list) : NULL;
  char *note =
      problem ? format("cannot name the globals of %s: %s", stats_text(stats, "target"), problem)
              : NULL;
  json_object_set_new(server, "hot_globals", list);
  json_object_set_new(server, "hot_globals_note", json_text(note));
  free(note);
  free(pages.addresses);
}
