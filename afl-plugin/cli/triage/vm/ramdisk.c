// The initial file system of a virtual machine, as the cpio archive that Linux unpacks.
#include "afl-plugin/cli/triage/vm/ramdisk.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"

static void put_aligned(int archive, const void *data, size_t size) {
  if (!write_all(archive, data, size) || !write_all(archive, "\0\0\0", -size & 3))
    fail("cannot prepare the virtual machine's files: %s", strerror(errno));
}

// The fields: inode, mode, user, group, links, time, size, four for devices, name's size, checksum.
static void put_entry(int archive, const char *name, mode_t mode, const void *data, size_t size) {
  char *header = format("070701%08x%08x%08x%08x%08x%08x%08zx%032x%08zx%08x%s", 0, mode | 0755, 0, 0,
                        1, 0, size, 0, strlen(name) + 1, 0, name);
  put_aligned(archive, header, strlen(header) + 1);
  put_aligned(archive, data, size);
  free(header);
}

// libdw undoes whichever compression the distribution gave its modules.
static void put_code(int archive, const char *name, const char *path) {
  elf_version(EV_CURRENT);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) fail("cannot read %s: %s", path, strerror(errno));
  size_t size = 0;
  Elf *elf = dwelf_elf_begin(fd);
  const char *data = elf_kind(elf) == ELF_K_ELF ? elf_rawfile(elf, &size) : NULL;
  if (!data) fail("cannot read %s: it is damaged, or compressed in an unknown way", path);
  put_entry(archive, name, S_IFREG, data, size);
  elf_end(elf);
  close(fd);
}

static int put_library(struct dl_phdr_info *library, size_t size, void *archive) {
  (void)size;
  if (!strchr(library->dlpi_name, '/')) return 0; // the program, or the vDSO
  char *name = library->dlpi_addr == getauxval(AT_BASE)
                   ? copy_string(RAMDISK_LOADER)
                   : join_path(RAMDISK, file_name(library->dlpi_name));
  put_code(*(int *)archive, name, library->dlpi_name);
  free(name);
  return 0;
}

int make_ramdisk(const struct kernel *kernel) {
  int archive = memfd_create("closurex", MFD_CLOEXEC);
  put_entry(archive, RAMDISK, S_IFDIR, "", 0);
  put_entry(archive, RAMDISK_MODULES, S_IFDIR, "", 0);
  put_code(archive, RAMDISK "/closurex", "/proc/self/exe");
  dl_iterate_phdr(put_library, &archive);
  for (size_t i = 0; i < kernel->modules.count; i++) {
    char *name = format(RAMDISK_MODULES "/%03zu-%s", i, file_name(kernel->modules.items[i]));
    put_code(archive, name, kernel->modules.items[i]);
    free(name);
  }
  put_entry(archive, "TRAILER!!!", 0, "", 0);
  return archive;
}
