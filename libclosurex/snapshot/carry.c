/* Under the fork server each run makes its own children, timers, locks and shared mappings, so a
 * program that has any since the origin cannot be frozen here. What merely belongs to its process
 * can stay, if that process is itself the runner. */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "libclosurex/descriptors/channels/channels.h"
#include "libclosurex/descriptors/table.h"
#include "libclosurex/memory/scan.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/process.h"
#include "libclosurex/rollback/notes.h"
#include "libclosurex/snapshot/carry.h"

/* Shared by the origin's children. An id can be learnt with no hook reached, but a word may also
 * equal it by chance, as small pids often do. So each child notes where its id lies, and the next
 * looks for its own there. */
enum { MOST_SIGHTINGS = 8000 };
static struct sightings {
  bool has_looked;
  unsigned count;
  const uint32_t *places[MOST_SIGHTINGS]; /* in order */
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

/* From glibc 2.41 getrandom() makes no call that a hook sees, but a fork has emptied its state. */
static bool has_asked_for_values(void) {
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++)
    if (region->droppable && region->resident) return true;
  return cx_state()->value_asker == cx_sys(getpid);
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
  if (is_young && fd->type == S_IFREG && cx_fd_is_writable(fd) && !is_log && !cx_state()->rollback)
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
  const pid_t *own_copy;
  struct cx_range range;
  unsigned count, next; /* of its own sightings; of the first child's */
  bool is_first, is_stored;
};

static void look_at(struct search *search, const uint32_t *word) {
  /* pthread_getcpuclockid() makes no call. */
  if ((*word != search->id && *word != (uint32_t)cx_cpu_clock((pid_t)search->id, true)) ||
      (const pid_t *)word == search->own_copy)
    return;
  if (search->is_first && search->count < MOST_SIGHTINGS) sightings->places[search->count++] = word;
  while (search->next < sightings->count && sightings->places[search->next] < word) search->next++;
  search->is_stored |=
      search->is_first || (search->next < sightings->count ? sightings->places[search->next] == word
                                                           : sightings->count == MOST_SIGHTINGS);
}

static bool look_at_page(uintptr_t page, uint64_t bits, void *context) {
  struct search *search = context;
  struct cx_range part = cx_intersect((struct cx_range){page, page + CX_PAGE}, search->range);
  for (uintptr_t at = part.start; at < part.end && cx_page_is_written(bits); at += sizeof(uint32_t))
    look_at(search, (const uint32_t *)at);
  return true;
}

/* The first child cannot tell chance from a copy, and so takes the way that is right for both. */
static bool has_stored_id(void) {
  const ucontext_t *frame = cx_state()->frame;
  if (!sightings || cx_state()->pid_asker == cx_sys(getpid)) return true;
  struct search search = {cx_sys(gettid), cx_find_thread_id(), .is_first = !sightings->has_looked};
  for (int i = 0; i < CX_KEPT_REGISTERS; i++)
    search.is_stored |= (uint32_t)CX_FRAME_KEPT(frame, i) == search.id;
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++) {
    if (!cx_region_is_tracked(region) || !region->unshared ||
        cx_size(region->range) > 1024 * CX_GIB || cx_scan_is_too_wide(region))
      continue;
    search.range = region->range;
    if (region->stack)
      search.range.start = CX_MAX(region->range.start, (CX_FRAME_SP(frame) - CX_RED_ZONE) & ~3UL);
    cx_scan_region(region, look_at_page, &search);
  }
  if (search.is_first) sightings->count = search.count;
  sightings->has_looked = true;
  return search.is_stored;
}

static const char *find_personal(void) {
  struct stat proc = {0};
  int is_reaper = 0, death_signal = SIGKILL;
  pid_t pid = (pid_t)cx_sys(getpid);
  if (cx_kept_threads()) return "has threads";
  cx_stat("/proc/self", &proc);
  cx_sys(prctl, PR_GET_CHILD_SUBREAPER, &is_reaper);
  cx_sys(prctl, PR_GET_PDEATHSIG, &death_signal);
  if (cx_sys(getpgid, 0) == pid) return "leads a process group";
  if (is_reaper || death_signal != SIGKILL || cx_status_number(0, "VmLck:", 0))
    return "has settings that a fork does not pass on";
  CX_EACH_FD(fd) {
    if (fd->age == CX_YOUNG && fd->device == proc.st_dev) return "has a file in /proc open";
    if (cx_sys(fcntl, fd->number, F_GETOWN) == pid) return "is signalled by a descriptor";
  }
  return has_stored_id() ? "may have stored its process id" : NULL;
}

static const char *find_problem(void) {
  const char *problem = cx_threads_problem();
  uint64_t pending = 0;
  struct cx_range hidden = cx_state()->hidden_fds;
  for (uintptr_t fd = hidden.start; fd < hidden.end; fd++)
    if (cx_sys(fcntl, fd, F_GETFD) < 0) return "has closed every descriptor";
  if (problem) return problem;
  if (has_children()) return "has started a child process";
  if (has_timers()) return "has set a timer";
  if (cx_sys(rt_sigpending, &pending, sizeof pending) == 0 && pending)
    return "has a signal pending";
  CX_EACH_FD(fd) if (!problem) problem = problem_with(fd);
  return problem;
}

/* A traced start-up has changed only those that it says; a fork handler may have made new ones. */
static bool may_have_changed_channels(bool ran_freely) {
  if (ran_freely || (cx_state()->startup && cx_startup_used_channels())) return true;
  CX_EACH_FD(fd) {
    bool is_channel = !fd->type || fd->type == S_IFIFO || fd->type == S_IFSOCK;
    if (is_channel && fd->age == CX_YOUNG && !cx_channel_is_as_renewed(fd->number, fd->inode))
      return true;
  }
  return false;
}

struct cx_outcome cx_can_carry(bool ran_freely, const char **personal) {
  CX_TRY(cx_fds_survey(CX_YOUNG));
  const char *problem = find_problem();
  if (problem) return cx_must_move(problem);
  CX_TRY(cx_regions_read());
  CX_TRY(cx_pagemap_prepare());
  if (has_used_shared_memory()) return cx_must_move("has mapped or used shared memory");
  if (cx_startup_may_have_read_clock()) return cx_must_move("has read the clock");
  /* In a fork handler, that is. A persistent harness's iterations share such values anyway. */
  if (!ran_freely && has_asked_for_values())
    return cx_must_move("has read the clock or random bytes");
  if (may_have_changed_channels(ran_freely) && !cx_channels_carry(ran_freely))
    return cx_must_move("has a pipe, a socket or the like that cannot be put back exactly");
  *personal = find_personal();
  return cx_rollback_carry();
}
