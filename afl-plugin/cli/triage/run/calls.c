// What a traced target asks of the files and the network.
#include "afl-plugin/cli/triage/run/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

enum { MOST_PATHS = 2000, MOST_OPENING = 64 };

// An open() that a thread is in. The kernel tells the arguments only on the way in.
struct opening {
  pid_t tid; // 0 if unused
  char *path;
  unsigned long flags;
};

static void read_string(pid_t tid, unsigned long address, char text[PATH_MAX]) {
  for (size_t at = 0; at < PATH_MAX - 1; at++) {
    // Aligned words never reach into the next page, which may be unmapped.
    size_t within = (address + at) % sizeof(long);
    errno = 0;
    long word = ptrace(PTRACE_PEEKDATA, tid, address + at - within, 0);
    text[at] = (char)(errno ? 0 : ((char *)&word)[within]);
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

static struct opening *find_opening(pid_t tid) {
  static struct opening openings[MOST_OPENING];
  for (size_t i = 0; i < MOST_OPENING; i++)
    if (openings[i].tid == tid) return &openings[i];
  return NULL;
}

static void note_entry(pid_t tid, const struct __ptrace_syscall_info *call) {
  const uint64_t *arguments = call->entry.args;
  struct opening *room = find_opening(0);
  if (!room) return;
  if (call->entry.nr == SYS_openat)
    *room =
        (struct opening){tid, path_argument(tid, (int)arguments[0], arguments[1]), arguments[2]};
#ifdef SYS_open
  if (call->entry.nr == SYS_open)
    *room = (struct opening){tid, path_argument(tid, AT_FDCWD, arguments[0]), arguments[1]};
#endif
}

static void note_exit(pid_t tid, long returned, json_t *result) {
  struct opening *opening = find_opening(tid);
  if (opening) {
    note_open(result, opening->path, opening->flags, returned);
    opening->tid = 0;
  } else if (returned == -EROFS) {
    note_refusal(result, "a change to a file", EROFS);
  } else if (returned == -ENETUNREACH || returned == -ECONNREFUSED) {
    note_refusal(result, "a connection", -returned);
  }
}

void note_call(pid_t tid, json_t *result) {
  struct __ptrace_syscall_info call = {0};
  ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
  if (call.op == PTRACE_SYSCALL_INFO_ENTRY) note_entry(tid, &call);
  if (call.op == PTRACE_SYSCALL_INFO_EXIT) note_exit(tid, call.exit.rval, result);
}
