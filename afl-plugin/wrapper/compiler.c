// Finds AFL++'s compiler and our own files, and checks that the two fit together.

#include "afl-plugin/wrapper/compiler.h"

#include "afl-plugin/wrapper/util.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *first, const char *second) {
  struct stat one, other;
  return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

// A link to the wrapper itself is passed over: a build may know us by AFL++'s name.
static char *find_in(const char *folders, const char *name) {
  struct words list = {0};
  add_parts(&list, folders ? folders : "", ":");
  for (size_t i = 0; i < list.count; i++) {
    char *path = format("%s/%s", list.items[i], name);
    if (access(path, X_OK) == 0 && !is_same_file(path, "/proc/self/exe")) return path;
  }
  return NULL;
}

char *find_afl_program(const char *name) {
  char *path = find_in(getenv("AFL_PATH"), name);
  return path ? path : find_in(getenv("PATH"), name);
}

char *own_path(const char *name) {
  char prefix[PATH_MAX];
  if (!realpath("/proc/self/exe", prefix))
    fail("cannot read /proc/self/exe: %s; mount /proc", strerror(errno));
  for (int level = 0; level < 2; level++) {
    char *slash = strrchr(prefix, '/');
    if (slash) *slash = '\0';
  }
  return format("%s/lib/closurex/%s", prefix, name);
}

char *find_own_file(const char *name) {
  char *path = own_path(name);
  if (access(path, R_OK) < 0)
    fail("cannot read %s: %s; keep bin/ and lib/ together, or install ClosureX again", path,
         strerror(errno));
  return path;
}

static void require_major(long major, const char *compiler, const char *cure) {
  if (major > 0 && major != CLOSUREX_LLVM_MAJOR)
    fail("the pass plugin was built for LLVM %d, but %s uses LLVM %ld; %s", CLOSUREX_LLVM_MAJOR,
         compiler, major, cure);
}

// Starting clang takes as long as a small compilation, so it is asked only if it may be another.
static void check_replacement(const char *variable) {
  const char *clang = getenv(variable);
  if (!clang || !*clang) return;
  const char *path = strchr(clang, '/') ? clang : find_in(getenv("PATH"), clang);
  if (!path || is_same_file(path, CLOSUREX_LLVM_BIN "/clang")) return;
  char *version = output_of((char *[]){(char *)path, "-dumpversion", NULL}, environ);
  require_major(strtol(version, NULL, 10), format("%s=%s", variable, clang),
                format("unset %s, or set it to clang %d", variable, CLOSUREX_LLVM_MAJOR));
}

static const char *text_after(const char *text, const char *marker) {
  const char *found = strstr(text, marker);
  return found ? found + strlen(marker) : "";
}

// Before 3.00c the compiler had another name. A version that cannot be read is taken for a new one.
static char *require_new_afl(const char *help, const char *compiler) {
  const char *version = text_after(help, "afl-cc++");
  if (!*version) version = text_after(help, "afl-clang-fast++");
  version = format("%.*s", (int)strspn(version, "0123456789.abcdefghijklmnopqrstuvwxyz"), version);
  char *dot = NULL;
  long major = strtol(version, &dot, 10);
  if (major > 0 && *dot == '.' && (major < 4 || (major == 4 && strtol(dot + 1, NULL, 10) < 4)))
    fail("%s is AFL++ %s, but ClosureX needs 4.04c or later; install a newer one, and set AFL_PATH "
         "to its folder if it is not the first in PATH",
         compiler, version);
  return format("AFL++%s%s", *version ? " " : "", version);
}

char *check_compiler(const char *afl_compiler, bool cxx) {
  // afl-cc answers -h itself, without starting clang. The user's variables could make it pause.
  const char *path = getenv("PATH");
  char *environment[] = {"AFL_QUIET=1", format("PATH=%s", path ? path : ""), NULL};
  char *help = output_of((char *[]){(char *)afl_compiler, "-h", NULL}, environment);

  const char *afl = require_new_afl(help, afl_compiler);
  require_major(strtol(text_after(help, "afl-cc LLVM version "), NULL, 10), afl_compiler,
                "rebuild ClosureX with this AFL++ (run make, then make install), or set AFL_PATH "
                "to the AFL++ that it was built with");
  check_replacement(cxx ? "AFL_CXX" : "AFL_CC");
  return format("%s, LLVM %d", afl, CLOSUREX_LLVM_MAJOR);
}
