// What a traced target asks of the files and the network. x86-64 only.
#include "afl-plugin/cli/triage/run/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

enum { MOST_PATHS = 2000 };

static void read_string(pid_t tid, unsigned long address, char text[PATH_MAX]) {
  for (size_t at = 0; at < PATH_MAX - 1; at++) {
    // Aligned words never reach into the next page, which may be unmapped.
    errno = 0;
    unsigned long word = ptrace(PTRACE_PEEKDATA, tid, (address + at) & ~7UL, 0);
    text[at] = (char)(errno ? 0 : word >> 8 * ((address + at) & 7));
    if (!text[at]) return;
  }
}

static char *path_argument(pid_t tid, int folder, unsigned long address) {
  char name[PATH_MAX] = "";
  read_string(tid, address, name);
  char *base =
      folder == AT_FDCWD ? format("/proc/%d/cwd", tid) : format("/proc/%d/fd/%d", tid, folder);
  char *path = absolute_from(base, name);
  free(base);
  return path;
}

static void add_path(json_t *result, const char *list, const char *path) {
  if (!json_object_get(result, list)) json_object_set_new(result, list, json_array());
  json_t *paths = json_object_get(result, list);
  json_t *value = json_exact(path);
  if (json_array_size(paths) < MOST_PATHS &&
      !array_holds(json_object_get(result, "written"), value))
    array_add_once(paths, json_incref(value));
  json_decref(value);
}

static void note_refusal(json_t *result, const char *what, long error) {
  if (json_object_get(result, "refused")) return;
  char *text = format("%s: %s", what, strerror((int)error));
  json_object_set_new(result, "refused", json_text(text));
  free(text);
}

static void note_open(json_t *result, char *path, unsigned long flags, long returned) {
  bool writes = flags & (O_WRONLY | O_TRUNC | O_EXCL);
  if (returned == -EROFS)
    note_refusal(result, path, EROFS);
  else if (returned < 0)
    add_path(result, "failed", path);
  else
    add_path(result, writes ? "written" : "read", path);
  free(path);
}

void note_call(pid_t tid, json_t *result) {
  struct user_regs_struct registers;
  if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0) return;
  long returned = (long)registers.rax;
  if (returned == -ENOSYS) return; // on the way in
  if (registers.orig_rax == SYS_openat)
    note_open(result, path_argument(tid, (int)registers.rdi, registers.rsi), registers.rdx,
              returned);
  else if (registers.orig_rax == SYS_open)
    note_open(result, path_argument(tid, AT_FDCWD, registers.rdi), registers.rsi, returned);
  else if (returned == -EROFS)
    note_refusal(result, "a change to a file", EROFS);
  else if (returned == -ENETUNREACH || returned == -ECONNREFUSED)
    note_refusal(result, "a connection", -returned);
}
