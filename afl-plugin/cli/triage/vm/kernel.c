// The Linux kernel that a virtual machine boots.
#include "afl-plugin/cli/triage/vm/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/paths.h"

#define NEEDED_MODULES "virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay"
#define HOW_TO_GET_ONE                                                                             \
  "Install your distribution's general kernel (apt install linux-image-amd64), or name a\n"        \
  "readable one with --vm-kernel."

// Places in the header that Linux's boot protocol for x86 gives an image.
enum { MAGIC_AT = 0x202, VERSION_POINTER_AT = 0x20e, POINTER_BASE = 0x200, HEADER_BYTES = 0x10400 };

// Returns what is wrong, or NULL.
static char *read_version(struct kernel *kernel) {
  static unsigned char header[HEADER_BYTES + 1];
  int fd = open(kernel->image, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  ssize_t got = fd < 0 ? -1 : read(fd, header, HEADER_BYTES);
  char *problem = got < 0 ? copy_string(strerror(errno)) : NULL;
  if (fd >= 0) close(fd);
  if (problem) return problem;
  if (got < HEADER_BYTES || memcmp(header + MAGIC_AT, "HdrS", 4) != 0)
    return copy_string("it is not a Linux kernel for x86");
  size_t pointer = header[VERSION_POINTER_AT] | (size_t)header[VERSION_POINTER_AT + 1] << 8;
  const char *text = (const char *)header + POINTER_BASE + pointer;
  kernel->version = format("%.*s", (int)strcspn(text, " /"), text);
  return NULL;
}

// A package that was only unpacked has its modules beside its boot/.
static char *root_of_modules(const struct kernel *kernel) {
  char *boot = parent_of(kernel->image);
  char *places[] = {format("%s/..", boot), format("%s/../usr", boot), copy_string("/")};
  char *root = NULL;
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    char *folder = format("%s/lib/modules/%s", places[i], kernel->version);
    if (!root && is_folder(folder)) root = resolve_path(places[i]);
    free(folder);
    free(places[i]);
  }
  free(boot);
  return root;
}

// Returns what modprobe printed.
static char *ask_modprobe(const char *root, const char *version, bool *succeeded) {
  char *modprobe = find_program("modprobe") ?: find_program("/sbin/modprobe");
  if (!modprobe) fail("--vm needs modprobe to find the kernel's modules (apt install kmod)");
  int output = memfd_create("closurex", MFD_CLOEXEC);
  pid_t pid = output < 0 ? -1 : fork();
  if (pid < 0) fail("cannot start %s: %s", modprobe, strerror(errno));
  if (pid == 0) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execl(modprobe, "modprobe", "--config=/dev/null", "--show-depends", "--dirname", root,
          "--set-version", version, "--all", NEEDED_MODULES, NULL);
    _exit(127);
  }
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  *succeeded = status == 0;
  char *path = format("/proc/self/fd/%d", output);
  char *text = read_file(path, 1 << 20, NULL) ?: copy_string("");
  close(output);
  free(path);
  free(modprobe);
  return text;
}

// A kernel without a folder of modules is taken to have all built in. Returns what is wrong, or
// NULL.
static char *list_modules(struct kernel *kernel) {
  char *root = root_of_modules(kernel);
  if (!root) return NULL;
  bool succeeded = false;
  char *text = ask_modprobe(root, kernel->version, &succeeded);
  char *problem = NULL;
  for (char *rest = text; rest;) {
    char *line = strsep(&rest, "\n"); // insmod PATH PARAMETERS, or builtin NAME
    char *suffix = starts_with(line, "insmod ") ? strstr(strrchr(line, '/') ?: "", ".ko") : NULL;
    if (!succeeded && !problem && starts_with(line, "modprobe: ")) problem = copy_string(line);
    if (!suffix) continue;
    suffix[strcspn(suffix, " ")] = '\0';
    const char *path = line + strlen("insmod ");
    if (!strings_contain(&kernel->modules, path)) strings_add(&kernel->modules, copy_string(path));
  }
  free(text);
  free(root);
  return succeeded || problem ? problem : copy_string("modprobe cannot list its modules");
}

static char *examine(const char *image, struct kernel *kernel) {
  *kernel = (struct kernel){.image = copy_string(image)};
  return read_version(kernel) ?: list_modules(kernel);
}

static int newest_first(const void *one, const void *other) {
  return strverscmp(*(char *const *)other, *(char *const *)one);
}

struct kernel find_kernel(const char *image) {
  glob_t found = {0};
  if (!image && glob("/boot/vmlinuz-*", GLOB_NOSORT, NULL, &found) != 0)
    fail("--vm needs a kernel to boot, and /boot has none.\n" HOW_TO_GET_ONE);
  if (!image) qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), newest_first);
  struct kernel kernel;
  const char *first = image ?: found.gl_pathv[0];
  char *problem = examine(first, &kernel);
  bool usable = !problem;
  for (size_t i = 1; !usable && i < found.gl_pathc; i++) {
    char *another = examine(found.gl_pathv[i], &kernel);
    usable = !another;
    free(another);
  }
  if (!usable) fail("--vm cannot boot %s: %s\n" HOW_TO_GET_ONE, first, problem);
  free(problem);
  globfree(&found);
  return kernel;
}
