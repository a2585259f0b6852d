// Writes the object file that carries the build record into an executable.
//
// Its layout is fixed but for one size. Running the assembler for it would double the cost of a
// small link.

#include "afl-plugin/wrapper/object.h"

#include <elf.h>
#include <sys/uio.h>

// The runtime, and so the record, is only for the CPU that ClosureX was built for.
#define MACHINE (__builtin_strncmp(CLOSUREX_TARGET, "aarch64", 7) == 0 ? EM_AARCH64 : EM_X86_64)

enum { NAMES = 1, STACK, ANCHOR, RECORD, SECTION_COUNT };

struct names {
  char none[1];
  char names[sizeof ".shstrtab"];
  char stack[sizeof ".note.GNU-stack"];
  char anchor[sizeof ".init"];
  char record[sizeof ".closurex.build"];
};

// The record follows directly.
struct object {
  Elf64_Ehdr header;
  Elf64_Shdr sections[SECTION_COUNT];
  struct names names;
};

#define SECTION(name, type)                                                                        \
  .sh_name = offsetof(struct names, name), .sh_type = (type), .sh_addralign = 1

// Without the stack note, the executable's stack would become executable. The empty .init is
// there because GNU ld's --gc-sections drops all of an object from which it loads no section.
static struct object object = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_REL,
               .e_machine = MACHINE,
               .e_version = EV_CURRENT,
               .e_shoff = offsetof(struct object, sections),
               .e_ehsize = sizeof(Elf64_Ehdr),
               .e_shentsize = sizeof(Elf64_Shdr),
               .e_shnum = SECTION_COUNT,
               .e_shstrndx = NAMES},
    .sections = {[NAMES] = {SECTION(names, SHT_STRTAB), .sh_offset = offsetof(struct object, names),
                            .sh_size = sizeof(struct names)},
                 [STACK] = {SECTION(stack, SHT_PROGBITS)},
                 [ANCHOR] = {SECTION(anchor, SHT_PROGBITS), .sh_flags = SHF_ALLOC | SHF_EXECINSTR},
                 [RECORD] = {SECTION(record, SHT_PROGBITS), .sh_offset = sizeof(struct object)}},
    .names = {"", ".shstrtab", ".note.GNU-stack", ".init", ".closurex.build"},
};

bool write_record_object(int descriptor, const char *record, size_t size) {
  object.sections[RECORD].sh_size = size;
  struct iovec parts[] = {{&object, sizeof object}, {(char *)record, size}};
  return writev(descriptor, parts, 2) == (ssize_t)(sizeof object + size);
}
