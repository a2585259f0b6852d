/* Files that were opened for writing, or so mapped, before runs begin. Writing to them is not
 * watched, so they are saved at once and compared after every run. */
#include "libclosurex/descriptors/table.h"
#include "libclosurex/rollback/notes.h"

enum { CLOCK_STEP_MICROS = 20000 };

struct survey {
  long result;
  struct cx_target target;
  struct cx_range mapping;
};

static void pin(const struct stat *file) {
  struct cx_rollback_shared *shared = cx_rollback()->shared;
  unsigned *count = &shared->pin_counts[shared->layers];
  if (*count < CX_MOST_PINS) shared->pins[(*count)++] = cx_inode_key(file);
}

static void hold_descriptor(struct survey *survey, const struct cx_fd *fd) {
  struct cx_rollback_shared *shared = cx_rollback()->shared;
  char link[32];
  if (survey->result < 0) return;
  cx_format(link, "/proc/self/fd/%d", fd->number);
  if (!fd->type) cx_read_link(link, survey->target.path, sizeof survey->target.path);
  if (!fd->type && cx_find(survey->target.path, "io_uring")) {
    shared->obstacle =
        "what is done through it cannot be seen; move __AFL_INIT() before it is made";
    survey->result = -ENOSYS;
  }
  if (fd->type != S_IFREG && fd->type != S_IFDIR) return;
  survey->result = cx_resolve_link(link, &survey->target);
  if (fd->age != CX_GIVEN) pin(&survey->target.file);
  if (survey->result < 0 || !cx_fd_is_writable(fd)) return;
  if (fd->age == CX_GIVEN && !shared->layers)
    shared->given[shared->given_count++] = cx_inode_key(&survey->target.file);
  survey->result = cx_note_holding(&survey->target, fd->number);
  /* A write is known by the file's time, which must therefore move. */
  int64_t age = cx_clock(CLOCK_REALTIME) - survey->target.file.st_mtim.tv_sec * 1000000 -
                survey->target.file.st_mtim.tv_nsec / 1000;
  if (fd->age != CX_GIVEN && age > -CLOCK_STEP_MICROS && age < CLOCK_STEP_MICROS)
    cx_sleep(CLOCK_STEP_MICROS - age);
}

static bool is_ours(struct cx_range mapping) {
  for (size_t i = 0; i < CX_COUNT(cx_state()->own_maps); i++)
    if ((uintptr_t)cx_state()->own_maps[i] - mapping.start < cx_size(mapping)) return true;
  return cx_overlap(mapping, cx_state()->arena);
}

/* The flag "sh" is there only if the file was open for writing. */
static void hold_mapping(const char *line, void *context) {
  struct survey *survey = context;
  struct cx_target *target = &survey->target;
  char link[64];
  const char *at = line;
  uintptr_t start = cx_parse(&at, 16);
  if (*at++ == '-') survey->mapping = (struct cx_range){start, cx_parse(&at, 16)};
  if (survey->result < 0 || !cx_after(line, "VmFlags:") || !cx_find(line, " sh") ||
      is_ours(survey->mapping))
    return;
  cx_rollback()->shared->holds_mapping = true;
  cx_format(link, "/proc/self/map_files/%lx-%lx", survey->mapping.start, survey->mapping.end);
  cx_read_link(link, target->path, sizeof target->path);
  long result = cx_sys(newfstatat, AT_FDCWD, target->path, &target->file, AT_SYMLINK_NOFOLLOW);
  if (result == -EACCES) survey->result = CX_NO_PATH;
  if (result < 0) return;
  pin(&target->file);
  survey->result = cx_note_holding(target, -1);
}

long cx_held_save(unsigned layers, char *path, size_t size) {
  struct cx_rollback_shared *shared = cx_rollback()->shared;
  struct cx_ledger *ledger = cx_rollback()->journal.ledger;
  struct cx_layer *layer = &ledger->layers[layers];
  struct survey survey = {0};
  shared->layers = layers;
  layer->held = ledger->top;
  if (!shared->layers) layer->end = UINT64_MAX;
  shared->pin_counts[1] = shared->pin_counts[0];
  if (cx_stat(".", &survey.target.file) == 0) pin(&survey.target.file);
  CX_EACH_FD(fd) hold_descriptor(&survey, fd);
  cx_each_line("/proc/self/smaps", hold_mapping, &survey);
  if (survey.result < 0) {
    cx_append(path, size, "%s", survey.target.path);
    ledger->top = layer->held;
    return survey.result;
  }
  layer->end = ledger->top;
  ledger->count = 0;
  shared->layers++;
  shared->rest.saved_at = shared->rest.undone_at = cx_clock(CLOCK_REALTIME);
  cx_notes_forget();
  return 0;
}

/* By its descriptor, if it has one: it may have no path. `link` has room for that. */
static const char *way_to(const struct cx_entry *entry, char link[32]) {
  link[0] = '\0';
  cx_append(link, 32, "/proc/self/fd/%d", entry->head.fd);
  return entry->head.fd < 0 ? entry->path : link;
}

bool cx_held_are_intact(void) {
  const struct cx_journal *journal = &cx_rollback()->journal;
  const struct cx_layer *layer = &journal->ledger->layers[0];
  struct cx_entry entry;
  char link[32];
  for (uint64_t end = layer->end; end > layer->held; end = entry.head.start)
    if (cx_journal_read(journal, end, &entry) < 0 ||
        !cx_journal_is_intact(journal, &entry, way_to(&entry, link)))
      return false;
  return true;
}

/* A write through a mapping may leave the time as it is, and so may any where times are coarse. */
static bool is_untouched(const struct cx_entry_head *head) {
  const struct cx_rollback_shared *shared = cx_rollback()->shared;
  struct stat now = {0};
  return !shared->holds_mapping && !shared->must_compare && head->file.st_mtim.tv_nsec &&
         cx_sys(fstat, head->fd, &now) == 0 && now.st_size == head->file.st_size &&
         cx_same_time(now.st_mtim, head->file.st_mtim);
}

long cx_held_restore(struct cx_entry *entry) {
  const struct cx_journal *journal = &cx_rollback()->journal;
  const struct cx_layer *layer = &journal->ledger->layers[cx_rollback()->shared->layers - 1];
  char link[32];
  for (uint64_t end = layer->end; end > layer->held; end = entry->head.start) {
    long result = cx_journal_read(journal, end, entry);
    if (result < 0) return result;
    if (entry->head.fd >= 0) cx_sys(lseek, entry->head.fd, entry->head.offset, SEEK_SET);
    if (!is_untouched(&entry->head))
      result = cx_journal_refill(journal, entry, way_to(entry, link));
    if (result < 0) return result;
  }
  return 0;
}
