// What an ELF file says about itself.
#include "afl-plugin/cli/triage/binary.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/values.h"

#define BUILD_SECTION ".closurex.build"

// libelf's functions take NULL, which is what an unreadable file gives.
static Elf *open_elf(const char *path) {
  elf_version(EV_CURRENT);
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return NULL;
  Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
  if (elf) elf_cntl(elf, ELF_C_FDREAD);
  close(fd);
  return elf;
}

// A copy of the section's bytes with a NUL after them, or NULL.
static char *read_section(const char *path, const char *name, size_t *size) {
  Elf *elf = open_elf(path);
  char *bytes = NULL;
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn *section = NULL; !bytes && (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    const char *own = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : "";
    Elf_Data *data = own && strcmp(own, name) == 0 ? elf_rawdata(section, NULL) : NULL;
    if (!data || !data->d_buf) continue;
    bytes = memcpy(allocate(data->d_size + 1, 1), data->d_buf, data->d_size);
    if (size) *size = data->d_size;
  }
  elf_end(elf);
  return bytes;
}

static bool holds_bytes(const char *path, const char *bytes, size_t count) {
  Elf *elf = open_elf(path);
  size_t size = 0;
  const char *image = elf_rawfile(elf, &size);
  bool found = image && memmem(image, size, bytes, count);
  elf_end(elf);
  return found;
}

static bool mentions(const char *path, const char *text) {
  return holds_bytes(path, text, strlen(text));
}

bool holds_string(const char *path, const char *text) {
  return holds_bytes(path, text, strlen(text) + 1);
}

bool is_shared_library(const char *path) {
  Elf *elf = open_elf(path);
  GElf_Ehdr header;
  bool shared = gelf_getehdr(elf, &header) && header.e_type == ET_DYN;
  elf_end(elf);
  return shared;
}

char *loader_of(const char *path) { return read_section(path, ".interp", NULL); }

bool has_fuzzer_driver(const char *path) { return mentions(path, "binary is built for afl++"); }

bool has_runtime(const char *path) {
  char *section = read_section(path, BUILD_SECTION, NULL);
  bool found = section != NULL;
  free(section);
  return found;
}

// For a build that recorded nothing. A sanitizer may contain those after it in the table. Their
// functions would not do as markers: other runtimes refer to them weakly.
static const char *guess_sanitizer(const char *path) {
  static const char *const markers[][2] = {
      {"AddressSanitizer", "address"},
      {"MemorySanitizer", "memory"},
      {"ThreadSanitizer", "thread"},
      {"LeakSanitizer", "leak"},
      {"UndefinedBehaviorSanitizer", "undefined"},
  };
  for (size_t i = 0; i < COUNT_OF(markers); i++)
    if (mentions(path, markers[i][0])) return markers[i][1];
  return "";
}

json_t *build_facts(const char *path) {
  json_t *facts = json_pack("{snsnsnsn}", "commit", "compiler", "flags", "sanitizers");
  size_t size = 0;
  char *section = read_section(path, BUILD_SECTION, &size);
  if (!section) json_object_set_new(facts, "sanitizers", json_string(guess_sanitizer(path)));
  for (size_t at = 0; section && at < size;) {
    char *value = section + at;
    at += strlen(value) + 1;
    const char *key = strsep(&value, "=");
    if (value && json_object_get(facts, key) && !*text_at(facts, key))
      json_object_set_new(facts, key, json_text(value));
  }
  free(section);
  return facts;
}

bool reserves_shadow(const char *path) {
  static const char *const large[] = {"address", "memory", "thread", "leak"};
  json_t *facts = build_facts(path);
  bool found = false;
  for (size_t i = 0; i < COUNT_OF(large); i++)
    found = found || strstr(text_at(facts, "sanitizers"), large[i]);
  json_decref(facts);
  return found;
}
