/* A fork drops threads, children, timers and locks, shares pipes and shared mappings, and changes
 * the pid. Under the fork server each run would make its own, so a program that has any of them
 * since the origin cannot be frozen here. */
#include <sys/wait.h>

#include "libclosurex/carry.h"
#include "libclosurex/channels/channels.h"
#include "libclosurex/fds.h"
#include "libclosurex/keeper.h"
#include "libclosurex/scan.h"
#include "libclosurex/signals.h"
#include "libclosurex/tasks.h"

#define RED_ZONE 128
#define THREAD_CPU_CLOCK 6

/* Shared by the origin's children. An id can be learnt with no hook reached, but a word may also
 * equal it by chance. So one child notes where its id lies, and the next looks for its own there.
 */
static struct sightings {
  pid_t by;
  unsigned count;
  const uint32_t *places[500];
} * sightings;

static void add_shared(const struct cx_region *region, void *total) {
  if (region->shared && region->rights & PROT_WRITE &&
      !cx_overlap(region->range, cx_state()->arena))
    *(size_t *)total += cx_size(region->range);
}

void cx_carry_note_origin(void) {
  sightings = cx_allocate(sizeof *sightings, true);
  cx_each_mapping("/proc/self/maps", add_shared, &cx_state()->origin_shared_bytes);
}

/* A fork leaves the pages of a shared mapping unmapped, so resident ones have been used since. */
static bool has_used_shared_memory(const void *const *own_maps, size_t count) {
  size_t total = 0;
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++) {
    if (region->resident && cx_region_is_foreign_shared(region, own_maps, count)) return true;
    add_shared(region, &total);
  }
  return total > cx_state()->origin_shared_bytes;
}

static bool has_timers(void) {
  char text[8];
  return cx_signals_timer_is_armed() || cx_read_file("/proc/self/timers", text, sizeof text) > 0;
}

static bool has_children(void) {
  siginfo_t info = {0};
  return cx_sys(waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != -ECHILD;
}

/* Under the fork server each child makes or empties its own. Only a log is meant to go on. */
static bool is_scratch_file(int fd) {
  struct stat info = {0};
  long flags = cx_sys(fcntl, fd, F_GETFL);
  bool is_log = (flags & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND);
  return cx_sys(fstat, fd, &info) == 0 && S_ISREG(info.st_mode) &&
         (flags & O_ACCMODE) != O_RDONLY && !is_log;
}

/* Such as a pseudo-terminal. The null, zero and random devices hold nothing. */
static bool is_device_with_state(int fd) {
  enum { MEMORY_DEVICES = 1 };
  struct stat info = {0};
  return cx_sys(fstat, fd, &info) == 0 && S_ISCHR(info.st_mode) &&
         info.st_rdev >> 8 != MEMORY_DEVICES;
}

static void look_at_fd(int fd, void *context) {
  const char **problem = context;
  char path[48], details[512];
  if (cx_fds_is_hidden(fd)) return;
  bool young = cx_fds_is_young(fd);
  if (young && is_scratch_file(fd)) *problem = "has a file open for writing";
  if (young && is_device_with_state(fd)) *problem = "has opened a device";
  cx_format(path, "/proc/self/fdinfo/%d", fd);
  cx_read_file(path, details, sizeof details);
  if (cx_find(details, young ? "\nlock:" : " POSIX ")) *problem = "holds a file lock";
}

struct search {
  uint32_t id;
  uintptr_t own_copy;
  struct cx_range range;
  bool any_copy, may_know_id;
};

/* For a word that holds the id: whether that is more than chance. */
static bool is_copy(const struct search *search, const uint32_t *word) {
  if (search->any_copy || !search->may_know_id) return search->any_copy;
  if (!sightings) return true;
  if (!sightings->by) sightings->by = (pid_t)search->id;
  if (sightings->by == (pid_t)search->id && sightings->count < CX_COUNT(sightings->places)) {
    sightings->places[sightings->count++] = word;
    return false;
  }
  for (unsigned i = 0; i < sightings->count; i++)
    if (sightings->places[i] == word) return true;
  return sightings->count == CX_COUNT(sightings->places);
}

bool cx_carry_needs_second_look(void) { return sightings && sightings->by == cx_sys(gettid); }

/* glibc's recursive and error-checking mutexes, and write locks, store their owner with no call.
 * A mutex is {lock, count, owner, users, kind}; a write lock has its owner in the seventh word. */
static bool is_lock_owner(const uint32_t *word, const uint32_t *first) {
  bool mutex = word - 2 >= first && word[-2] && word[1] && word[2] && word[2] < 1024;
  bool write_lock = word - 6 >= first && (word[-6] & 3) == 3 && word[-6] < 1 << 16;
  return (uintptr_t)word % 8 == 0 && (mutex || write_lock);
}

static bool lacks_id(uintptr_t page, uint64_t bits, void *context) {
  const struct search *search = context;
  if (!cx_page_is_written(bits)) return true;
  struct cx_range part = cx_intersect((struct cx_range){page, page + CX_PAGE}, search->range);
  const uint32_t *last = (const uint32_t *)search->range.end - 3;
  uint32_t clock = ~search->id << 3 | THREAD_CPU_CLOCK; /* pthread_getcpuclockid() makes no call */
  for (const uint32_t *word = (const uint32_t *)part.start; (uintptr_t)word < part.end; word++) {
    if (*word == clock) return false;
    if (*word == search->id && (uintptr_t)word != search->own_copy &&
        ((word <= last && is_lock_owner(word, (const uint32_t *)search->range.start)) ||
         is_copy(search, word)))
      return false;
  }
  return true;
}

static bool has_stored_id(void) {
  struct search search = {.id = cx_sys(gettid),
                          .own_copy = cx_thread_id_address(),
                          .any_copy = cx_state()->asked_for_pid,
                          .may_know_id = !cx_state()->startup};
  const greg_t *registers = cx_state()->frame->uc_mcontext.gregs;
  static const int kept_by_calls[] = {REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15};
  for (size_t i = 0; i < CX_COUNT(kept_by_calls); i++) {
    const greg_t *kept = &registers[kept_by_calls[i]];
    if ((uint32_t)*kept == search.id && is_copy(&search, (const uint32_t *)kept)) return true;
  }
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++) {
    if (!cx_region_is_tracked(region) || !region->unshared ||
        cx_size(region->range) > 1024 * CX_GIB || cx_scan_is_too_wide(region))
      continue;
    search.range = region->range;
    if (region->stack) search.range.start = (registers[REG_RSP] - RED_ZONE) & ~3UL;
    if (!cx_scan_region(region, lacks_id, &search)) return true;
  }
  return cx_carry_needs_second_look();
}

static const char *find_problem(void) {
  const char *problem = NULL;
  uint64_t pending = 0;
  struct cx_range hidden = cx_fds_hidden_range();
  for (uintptr_t fd = hidden.start; fd < hidden.end; fd++)
    if (cx_sys(fcntl, fd, F_GETFD) < 0) return "has closed every descriptor";
  if (cx_thread_count() != 1) return "has started a thread";
  if (has_children()) return "has started a child process";
  if (has_timers()) return "has set a timer";
  if (cx_sys(rt_sigpending, &pending, sizeof pending) == 0 && pending)
    return "has a signal pending";
  cx_each_fd("/proc/self/fd", look_at_fd, (void *)&problem);
  return problem;
}

bool cx_can_carry(const void *const *own_maps, size_t count, struct cx_obstacle *obstacle) {
  const char *problem =
      cx_state()->startup ? NULL : find_problem(); /* tracing prevents all those */
  if (!problem) {
    if (!cx_regions_read(obstacle) || !cx_pagemap_prepare(obstacle)) return false;
    if (has_used_shared_memory(own_maps, count))
      problem = "has mapped or used shared memory";
    else if (has_stored_id())
      problem = "has stored its process id, or holds a lock that has";
    else if (!cx_channels_carry())
      problem = "has a pipe, a socket or the like that cannot be put back exactly";
  }
  if (!problem) return true;
  cx_format(obstacle->reason, "by then the program %s", problem);
  obstacle->cure = "";
  return false;
}
