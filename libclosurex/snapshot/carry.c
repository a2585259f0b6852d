/* A fork drops threads, children, timers and locks, shares pipes and shared mappings, and changes
 * the pid. Under the fork server each run would make its own, so a program that has any of them
 * since the origin cannot be frozen here. */
#include <sys/wait.h>

#include "libclosurex/descriptors/channels/channels.h"
#include "libclosurex/descriptors/table.h"
#include "libclosurex/memory/scan.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/process.h"
#include "libclosurex/snapshot/carry.h"

#define THREAD_CPU_CLOCK 6

/* Shared by the origin's children. An id can be learnt with no hook reached, but a word may also
 * equal it by chance. So one child notes where its id lies, and the next looks for its own there.
 */
static struct sightings {
  pid_t by;
  unsigned count;
  const uint32_t *places[500];
} * sightings;
static size_t origin_shared_bytes;

static void add_shared(const struct cx_region *region, void *total) {
  if (region->shared && region->rights & PROT_WRITE &&
      !cx_overlap(region->range, cx_state()->arena))
    *(size_t *)total += cx_size(region->range);
}

void cx_carry_note_origin(void) {
  sightings = cx_allocate(sizeof *sightings, true);
  cx_each_mapping("/proc/self/maps", add_shared, &origin_shared_bytes);
}

/* A fork leaves the pages of a shared mapping unmapped, so resident ones have been used since. */
static bool has_used_shared_memory(void) {
  size_t total = 0;
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++) {
    if (region->resident && cx_region_is_foreign_shared(region)) return true;
    add_shared(region, &total);
  }
  return total > origin_shared_bytes;
}

static bool has_timers(void) {
  char text[8];
  return cx_timer_is_armed() || cx_read_file("/proc/self/timers", text, sizeof text) > 0;
}

static bool has_children(void) {
  siginfo_t info = {0};
  return cx_sys(waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != -ECHILD;
}

static const char *problem_with(const struct cx_fd *fd) {
  enum { MEMORY_DEVICES = 1 }; /* null, zero and random, which hold nothing */
  char path[48], details[512];
  struct stat info = {0};
  bool is_young = fd->age == CX_YOUNG;
  /* Under the fork server each child makes or empties its own. Only a log is meant to go on. */
  bool is_log = (fd->saved.status_flags & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND);
  if (is_young && fd->type == S_IFREG && cx_fd_is_writable(fd) && !is_log)
    return "has a file open for writing";
  if (is_young && fd->type == S_IFCHR && cx_sys(fstat, fd->number, &info) == 0 &&
      info.st_rdev >> 8 != MEMORY_DEVICES)
    return "has opened a device";
  cx_format(path, "/proc/self/fdinfo/%d", fd->number);
  cx_read_file(path, details, sizeof details);
  return cx_find(details, is_young ? "\nlock:" : " POSIX ") ? "holds a file lock" : NULL;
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
                          .own_copy = (uintptr_t)cx_find_thread_id(),
                          .any_copy = cx_state()->asked_for_pid,
                          .may_know_id = !cx_state()->startup};
  const ucontext_t *frame = cx_state()->frame;
  for (int i = 0; i < CX_KEPT_REGISTERS; i++) {
    const long long *kept = &CX_FRAME_KEPT(frame, i);
    if ((uint32_t)*kept == search.id && is_copy(&search, (const uint32_t *)kept)) return true;
  }
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++) {
    if (!cx_region_is_tracked(region) || !region->unshared ||
        cx_size(region->range) > 1024 * CX_GIB || cx_scan_is_too_wide(region))
      continue;
    search.range = region->range;
    if (region->stack) search.range.start = (CX_FRAME_SP(frame) - CX_RED_ZONE) & ~3UL;
    if (!cx_scan_region(region, lacks_id, &search)) return true;
  }
  return cx_carry_needs_second_look();
}

static const char *find_problem(void) {
  const char *problem = NULL;
  uint64_t pending = 0;
  struct cx_range hidden = cx_state()->hidden_fds;
  for (uintptr_t fd = hidden.start; fd < hidden.end; fd++)
    if (cx_sys(fcntl, fd, F_GETFD) < 0) return "has closed every descriptor";
  if (cx_thread_count() != 1) return "has started a thread";
  if (has_children()) return "has started a child process";
  if (has_timers()) return "has set a timer";
  if (cx_sys(rt_sigpending, &pending, sizeof pending) == 0 && pending)
    return "has a signal pending";
  CX_EACH_FD(fd) if (!problem) problem = problem_with(fd);
  return problem;
}

struct cx_outcome cx_can_carry(void) {
  bool was_traced = cx_state()->startup; /* which prevents most problems */
  CX_TRY(cx_fds_survey(CX_YOUNG));
  const char *problem = was_traced ? NULL : find_problem();
  if (problem) return cx_must_move(problem);
  CX_TRY(cx_regions_read());
  CX_TRY(cx_pagemap_prepare());
  if (has_used_shared_memory()) return cx_must_move("has mapped or used shared memory");
  if (has_stored_id()) return cx_must_move("has stored its process id, or holds a lock that has");
  if ((!was_traced || cx_startup_used_channels()) && !cx_channels_carry())
    return cx_must_move("has a pipe, a socket or the like that cannot be put back exactly");
  return CX_OK;
}
