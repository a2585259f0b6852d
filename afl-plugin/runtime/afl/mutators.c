/* Looks into the libraries that AFL_CUSTOM_MUTATOR_LIBRARY lists. */
#include <unistd.h>

#include "afl-plugin/runtime/afl/afl.h"

static bool any_mutator(bool (*is_such)(const char *path)) {
  const char *list = afl_variable("AFL_CUSTOM_MUTATOR_LIBRARY");
  while (list && *list) {
    char path[1024] = "";
    size_t length = 0;
    while (list[length] && !cx_find(";:,", (char[]){list[length], '\0'})) length++;
    cx_copy(path, list, CX_MIN(length, sizeof path - 1));
    if (length && is_such(path)) return true;
    list += length + (list[length] != '\0');
  }
  return afl_variable("AFL_PYTHON_MODULE");
}

static bool is_foreign(const char *path) { return !cx_find(path, "libclosurex-mutator.so"); }

/* Also true of a library that we cannot read, or that only the loader knows how to find. */
static bool names_delivery_hook(const char *path) {
  static const char hook[] = "afl_custom_fuzz_send";
  if (!is_foreign(path)) return false;
  long fd = cx_find(path, "/") ? cx_open(path, O_RDONLY) : -ENOENT;
  if (fd < 0) return true;
  long size = cx_sys(lseek, fd, 0, SEEK_END);
  long image = cx_sys(mmap, NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
  cx_sys(close, fd);
  if (cx_failed(image)) return true;
  bool found = false;
  for (long at = 0; !found && at + (long)sizeof hook <= size; at++)
    found = cx_after((const char *)image + at, hook);
  cx_sys(munmap, image, size);
  return found;
}

bool fuzzer_has_foreign_mutator(void) { return any_mutator(is_foreign); }

bool fuzzer_has_our_mutator(const struct fuzzer *fuzzer) {
  const char *list = cx_variable(fuzzer->environment, "AFL_CUSTOM_MUTATOR_LIBRARY");
  return list && !is_foreign(list);
}

bool mutators_may_deliver(void) { return any_mutator(names_delivery_hook); }
