// From addresses to function names and source lines.
#include "afl-plugin/cli/triage/crash/symbols.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"

enum { MOST_NESTING = 200 };

struct module {
  char *path;
  Dwfl_Module *elf; // NULL if unreadable
  json_t *known;    // address -> frames
  struct module *next;
};

// The functions that hold an address, outermost first.
struct scopes {
  Dwarf_Die functions[MOST_NESTING];
  int count;
};

int no_separate_debug_info(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found) {
  (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum;
  *found = NULL;
  return -1;
}

static struct module *module_at(const char *path) {
  static const Dwfl_Callbacks callbacks = {.find_debuginfo = no_separate_debug_info};
  static struct module *modules;
  for (struct module *module = modules; module; module = module->next)
    if (strcmp(module->path, path) == 0) return module;
  struct module *module = allocate(1, sizeof *module);
  *module = (struct module){.path = copy_string(path), .known = json_object(), .next = modules};
  Dwfl *session = is_file(path) ? dwfl_begin(&callbacks) : NULL;
  if (session) module->elf = dwfl_report_elf(session, path, path, -1, 0, true);
  if (session) dwfl_report_end(session, NULL, NULL);
  modules = module;
  return module;
}

bool is_rust_symbol(const char *symbol) {
  return fnmatch("_R[A-Z]*", symbol, 0) == 0 || fnmatch("_ZN*$LT$*", symbol, 0) == 0 ||
         fnmatch("_ZN*17h????????????????E*", symbol, 0) == 0;
}

static char *demangle(const char *symbol) {
  char *name = cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS);
  return name ? name : copy_string(symbol);
}

static json_t *make_frame(const struct module *module, const char *symbol, const char *whole_symbol,
                          const char *file, int line) {
  if (strcmp(symbol, "_ZL4main") == 0) symbol = whole_symbol = "main"; // as closurex-cc renames it
  char *function = demangle(whole_symbol);
  json_t *frame = json_pack("{sosososiso}", "function", json_text(function), "symbol",
                            json_text(symbol), "file", json_text(file ? file : ""), "line", line,
                            "module", json_text(file_name(module->path)));
  free(function);
  return frame;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MOST_NESTING
static bool find_scopes(Dwarf_Die *parent, Dwarf_Addr address, int depth, struct scopes *scopes) {
  Dwarf_Die child;
  if (depth == MOST_NESTING || dwarf_child(parent, &child) != 0) return false;
  do {
    int tag = dwarf_tag(&child);
    bool holds = dwarf_haspc(&child, address) > 0;
    if (holds && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine))
      scopes->functions[scopes->count++] = child;
    bool inside =
        (holds || tag == DW_TAG_namespace) && find_scopes(&child, address, depth + 1, scopes);
    if (holds || inside) return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

// Clang writes no address index, so the units are asked one by one.
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit) {
  for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
    if (dwarf_haspc(unit, address) > 0) return true;
  return false;
}

static const char *symbol_of(Dwarf_Die *function) {
  Dwarf_Attribute attribute;
  const char *name =
      dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
  if (!name) name = dwarf_diename(function);
  return name ? name : "?";
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(entry, name, &attribute), &value);
  return value;
}

static json_t *symbol_table_frame(const struct module *module, Dwarf_Addr address, const char *file,
                                  int line) {
  GElf_Off offset = 0;
  GElf_Sym entry = {0};
  const char *name = dwfl_module_addrinfo(module->elf, address, &offset, &entry, NULL, NULL, NULL);
  bool named = name && offset < entry.st_size;
  // What follows a dot marks a copy that the optimiser made, but Rust writes some `::` as two dots.
  char *symbol =
      named ? format("%.*s", (int)strcspn(name, ".@"), name) : format("+0x%" PRIx64, address);
  json_t *frame =
      make_frame(module, symbol, named && is_rust_symbol(name) ? name : symbol, file, line);
  free(symbol);
  return frame;
}

static json_t *look_up(const struct module *module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Dwarf *dwarf = module->elf ? dwfl_module_getdwarf(module->elf, &bias) : NULL;
  Dwarf_Die unit;
  if (!dwarf || !find_unit(dwarf, address - bias, &unit))
    return json_pack("[o]", symbol_table_frame(module, address, NULL, 0));
  Dwarf_Line *row = dwarf_getsrc_die(&unit, address - bias);
  const char *file = dwarf_linesrc(row, NULL, NULL);
  int line = 0;
  dwarf_lineno(row, &line);
  struct scopes scopes = {.count = 0};
  // -gline-tables-only describes only the functions that have others inlined in them.
  if (!find_scopes(&unit, address - bias, 0, &scopes) || scopes.count == 0)
    return json_pack("[o]", symbol_table_frame(module, address, file, line));
  Dwarf_Files *files = NULL;
  dwarf_getsrcfiles(&unit, &files, NULL);
  json_t *frames = json_array();
  for (int i = scopes.count - 1; i >= 0; i--) {
    Dwarf_Die *function = &scopes.functions[i];
    json_t *frame = make_frame(module, symbol_of(function), symbol_of(function), file, line);
    if (dwarf_hasattr_integrate(function, DW_AT_noreturn))
      json_object_set_new(frame, "noreturn", json_true());
    json_array_append_new(frames, frame);
    file = dwarf_filesrc(files, number_of(function, DW_AT_call_file), NULL, NULL);
    line = (int)number_of(function, DW_AT_call_line);
  }
  return frames;
}

const json_t *frames_at(const char *path, uint64_t address) {
  struct module *module = module_at(path);
  char *key = format("%" PRIx64, address);
  json_t *frames = json_object_get(module->known, key);
  if (!frames) {
    frames = look_up(module, address);
    json_object_set_new(module->known, key, frames);
  }
  free(key);
  return frames;
}
