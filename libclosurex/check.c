/* Compares a restored runner with the keeper, through /proc. It trusts none of the notes, fault
 * counts and sets that restoring relies on. */
#include "libclosurex/check.h"
#include "libclosurex/channels/channels.h"
#include "libclosurex/fds.h"
#include "libclosurex/hot.h"
#include "libclosurex/keeper.h"
#include "libclosurex/mappings.h"
#include "libclosurex/scan.h"
#include "libclosurex/signals.h"

struct check {
  struct cx_obstacle *difference;
  char folder[24];
  /* Not process_vm_readv(): that pins pages, which gives the runner copies of its own, and a scan
   * would take those for the next run's writes. */
  long memory, pagemap;
  uintptr_t covered; /* the regions up to here have been seen in the runner */
  size_t fds;
};

__attribute__((format(printf, 2, 3))) static bool differs(struct check *check, const char *format,
                                                          ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!check->difference->reason[0])
    cx_append_list(check->difference->reason, sizeof check->difference->reason, format, arguments);
  va_end(arguments);
  return false;
}

static const char *path_of(const struct check *check, const char *name, char path[64]) {
  path[0] = '\0';
  cx_append(path, 64, "%s/%s", check->folder, name);
  return path;
}

static bool compare_page(uintptr_t address, uint64_t bits, void *context) {
  const struct check *check = context;
  char theirs[CX_PAGE];
  const struct cx_region *region = cx_region_from(address);
  uint64_t own = 0;
  (void)bits;
  if (cx_sys(pread64, check->memory, theirs, sizeof theirs, address) != sizeof theirs)
    return differs(context, "the page at 0x%lx cannot be read", address);
  /* Reading below our own stack would grow it. */
  bool absent = region->stack && cx_sys(mincore, address, CX_PAGE, &own) < 0;
  static const char zeros[CX_PAGE];
  const char *ours = absent ? zeros : (const char *)address;
  for (size_t at = 0; (at += cx_common(theirs + at, ours + at, CX_PAGE - at)) < CX_PAGE; at++)
    if (!cx_hot_is_kept(address + at)) return differs(context, "the byte at 0x%lx", address + at);
  return true;
}

static bool compare_if_private(uintptr_t address, uint64_t bits, void *context) {
  return bits & CX_PAGE_FILE || compare_page(address, bits, context);
}

/* Pages that either process has, but for those that both take from a file. */
static void compare_contents(struct check *check, const struct cx_region *region) {
  if (region->shared || region->kernel || !(region->rights & PROT_READ) ||
      cx_scan_is_too_wide(region))
    return;
  cx_scan_region(region, compare_if_private, check);
  int own = cx_pagemap_swap((int)check->pagemap);
  cx_scan_region(region, compare_if_private, check);
  cx_pagemap_swap(own);
}

static void compare_mapping(const struct cx_region *mapping, void *context) {
  struct check *check = context;
  struct cx_range ours = {cx_state()->arena.start, cx_state()->parking.end};
  if (cx_overlap(mapping->range, ours) || mapping->range.end > CX_USER_END) return;
  for (uintptr_t at = mapping->range.start; at < mapping->range.end;) {
    const struct cx_region *region = cx_region_from(at), *expected = cx_region_from(check->covered);
    if (region == cx_regions_end() || region->range.start > at ||
        region->rights != mapping->rights || region->shared != mapping->shared ||
        region->anonymous != mapping->anonymous) {
      differs(check, "the mapping at 0x%lx", at);
      return;
    }
    uintptr_t next = CX_MAX(check->covered, expected->range.start);
    if (at != next && !expected->stack) differs(check, "nothing is mapped at 0x%lx", next);
    at = check->covered = CX_MIN(mapping->range.end, region->range.end);
  }
}

static void compare_fd(int fd, void *context) {
  struct check *check = context;
  char path[64], theirs[256], ours[256];
  if (cx_fds_is_hidden(fd)) return;
  check->fds++;
  cx_format(path, "%s/fdinfo/%d", check->folder, fd);
  cx_read_file(path, theirs, sizeof theirs);
  cx_format(path, "/proc/self/fdinfo/%d", fd);
  cx_read_file(path, ours, sizeof ours);
  const struct cx_fd *old = cx_fds_find(fd);
  const char *flags = cx_find(theirs, "flags:"), *own_flags = cx_find(ours, "flags:");
  size_t length =
      own_flags ? CX_MIN(cx_length(own_flags), (size_t)48) : 0; /* flags, mount and inode */
  if (cx_is_channel(fd)) length = 0; /* put back as the next run begins */
  if (!old || !flags || !own_flags || cx_common(flags, own_flags, length) != length ||
      (length && cx_sys(fcntl, fd, F_GETFL) != old->status_flags) ||
      (old->offset >= 0 && cx_sys(lseek, fd, 0, SEEK_CUR) != old->offset))
    differs(check, "descriptor %d", fd);
}

/* Compares the line that starts with `key`, or with no key the whole file. */
static void compare_text(struct check *check, const char *file, const char *key) {
  char path[64], theirs[CX_PAGE], ours[CX_PAGE];
  cx_read_file(path_of(check, file, path), theirs, sizeof theirs);
  cx_format(path, "/proc/self/%s", file);
  cx_read_file(path, ours, sizeof ours);
  const char *a = key ? cx_find(theirs, key) : theirs, *b = key ? cx_find(ours, key) : ours;
  while (a && b && *a == *b && *a && (!key || *a != '\n')) a++, b++;
  if (a && b && *a != *b) differs(check, "%s in /proc/PID/%s", key ? key : "a line", file);
}

static void compare_attributes(struct check *check) {
  static const char keys[][20] = {"Name:",
                                  "Umask:",
                                  "Uid:",
                                  "Gid:",
                                  "Groups:",
                                  "NSpgid:",
                                  "NSsid:",
                                  "Threads:",
                                  "VmLck:",
                                  "CapEff:",
                                  "CapBnd:",
                                  "NoNewPrivs:",
                                  "Seccomp_filters:",
                                  "Cpus_allowed:"};
  for (size_t i = 0; i < CX_COUNT(keys); i++) compare_text(check, "status", keys[i]);
  compare_text(check, "limits", NULL);
  compare_text(check, "timers", NULL);
  compare_text(check, "personality", NULL);
  char path[64];
  struct stat theirs = {0}, ours = {0};
  cx_sys(stat, path_of(check, "cwd", path), &theirs);
  cx_sys(stat, "/proc/self/cwd", &ours);
  if (!cx_same_file(&theirs, &ours)) differs(check, "the working folder");
}

void cx_check_describe_self(void) {
  char *found = cx_state()->shared->own_difference;
  const char *what = cx_signals_timer_is_armed() ? "an interval timer" : "";
  if (!cx_signals_are_restored()) what = "a signal handler";
  if ((uintptr_t)cx_sys(brk, 0) != cx_state()->mappings->old_break) what = "the break";
  found[0] = '\0';
  cx_append(found, sizeof cx_state()->shared->own_difference, "%s", what);
}

bool cx_check_runner(struct cx_obstacle *difference) {
  struct check check = {.difference = difference};
  char path[64];
  cx_format(difference->reason, "%s", cx_state()->shared->own_difference);
  cx_format(check.folder, "/proc/%d", cx_keeper_runner());
  check.memory = cx_open(path_of(&check, "mem", path), O_RDONLY);
  check.pagemap = cx_open(path_of(&check, "pagemap", path), O_RDONLY);
  if (check.pagemap < 0) differs(&check, "%s cannot be read", path);
  cx_each_mapping(path_of(&check, "maps", path), compare_mapping, &check);
  if (cx_region_from(check.covered) != cx_regions_end()) differs(&check, "the last mappings");
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++)
    compare_contents(&check, region);
  cx_sys(close, check.memory);
  cx_sys(close, check.pagemap);
  cx_each_fd(path_of(&check, "fd", path), compare_fd, &check);
  if (check.fds != cx_state()->fds->count) differs(&check, "the number of descriptors");
  compare_attributes(&check);
  /* A runner that the fuzzer has just killed differs in everything. */
  char maps[8];
  return !difference->reason[0] ||
         cx_read_file(path_of(&check, "maps", path), maps, sizeof maps) <= 0;
}
