/* See drafts.h. */
#include <sys/uio.h>
#include <unistd.h>

#include "libclosurex/core/arena.h"
#include "libclosurex/emulate/drafts.h"
#include "libclosurex/rollback/journal.h"

#define CAPACITY CX_MIB
/* NOLINTBEGIN(bugprone-macro-parentheses): `draft` is declared here */
#define EACH_DRAFT(draft)                                                                          \
  for (struct draft *draft = cx_state()->drafts ? cx_state()->drafts->all : NULL;                  \
       draft && draft < cx_state()->drafts->all + DRAFTS; draft++)                                 \
    if (draft->state)
/* NOLINTEND(bugprone-macro-parentheses) */

enum { DRAFTS = 2, LONGEST_PATH = 512 };

/* Shared with the keeper and the origin. */
struct draft {
  volatile enum {
    UNUSED,
    BEHIND, /* a real file, open at `number`, that lags behind */
    COVERS, /* under rollback, an old file that still has its contents */
    UNBORN, /* under rollback, a new one. Its inode is the spare's */
  } state;
  int number;
  bool is_removed, has_time; /* the latter since it was last changed */
  volatile size_t size;
  struct stat file; /* as the kernel has it */
  char path[LONGEST_PATH];
};

/* A nameless file in the folder where one is to be made. It shows that this can be done, has the
 * inode, mode and group that the kernel would give, and serves every run until it gets a name. */
struct spare {
  int fd;
  mode_t mode;
  struct stat file; /* zero if the folder allows none */
  char folder[LONGEST_PATH];
};

struct cx_drafts {
  struct draft *all;
  struct cx_range contents[DRAFTS]; /* shared, and mapped as far as they are used */
  struct spare spares[DRAFTS];
  ino_t unmapped[DRAFTS]; /* the snapshot is known not to map these */
  uint8_t of_fd[CX_SEALED_FDS];
  struct stat folder; /* the origin's working one */
  bool has_failed;
};

static struct cx_drafts *drafts(void) { return cx_state()->drafts; }
static size_t place_of(const struct draft *draft) { return draft - drafts()->all; }

static uint8_t *data_of(const struct draft *draft) {
  return (uint8_t *)drafts()->contents[place_of(draft)].start;
}

static struct draft *draft_of(const struct cx_fd *fd) {
  return &drafts()->all[drafts()->of_fd[fd - cx_fd_place(0)]];
}

static struct draft *find(const char *path) {
  EACH_DRAFT(draft) if (!draft->is_removed && cx_equal(draft->path, path)) return draft;
  return NULL;
}

void cx_drafts_create(void) {
  struct cx_drafts *self = cx_uses(CX_DRAFTS) ? cx_allocate(sizeof *self, false) : NULL;
  if (!self || !(self->all = cx_allocate(DRAFTS * sizeof *self->all, true))) return;
  for (size_t i = 0; i < DRAFTS; i++) {
    uintptr_t start = (uintptr_t)cx_allocate_window(CAPACITY);
    self->contents[i] = (struct cx_range){start, start + CX_PAGE};
    if (!start) return;
  }
  if (cx_sys(stat, ".", &self->folder) == 0) cx_state()->drafts = self;
}

/* Whoever writes for a runner that is killed must find its files by the same paths. */
static struct cx_outcome save(void) {
  struct cx_drafts *self = drafts();
  struct stat folder = {0};
  if (!self) return CX_OK;
  self->has_failed = cx_limit(RLIMIT_FSIZE) < CAPACITY || cx_sys(stat, ".", &folder) < 0 ||
                     !cx_same_file(&folder, &self->folder);
  for (size_t i = 0; i < DRAFTS && cx_state()->rollback; i++)
    self->has_failed |= (self->spares[i].fd = (int)cx_hide_fd(cx_open("/", O_PATH))) < 0;
  return CX_OK;
}

/* ---- Contents ---- */

static bool reach(const struct draft *draft, size_t size) {
  struct cx_range *window = &drafts()->contents[place_of(draft)];
  return size <= CAPACITY && cx_widen_window(window, window->start + cx_page_up(size));
}

static bool resize(struct draft *draft, size_t size) {
  if (!reach(draft, size)) return false;
  if (size > draft->size) cx_zero(data_of(draft) + draft->size, size - draft->size);
  draft->size = size;
  return true;
}

static struct cx_verdict write_from(struct draft *draft, const struct iovec *pieces, size_t count,
                                    off_t *offset) {
  size_t start = *offset, end = start;
  if (start > CAPACITY || count > UIO_MAXIOV) return CX_REFUSED;
  for (size_t i = 0; i < count; i++) end += CX_MIN(pieces[i].iov_len, CX_GIB);
  if (end == start || !reach(draft, end)) return CX_REFUSED;
  if (start > draft->size) cx_zero(data_of(draft) + draft->size, start - draft->size);
  for (size_t i = 0, at = start; i < count; at += pieces[i++].iov_len)
    cx_copy(data_of(draft) + at, pieces[i].iov_base, pieces[i].iov_len);
  draft->size = CX_MAX(draft->size, end);
  *offset = (off_t)end;
  return cx_answer((long)(end - start));
}

static struct cx_verdict change(struct cx_file *file, struct draft *draft,
                                const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  struct iovec whole = {(void *)arg[1], arg[2]};
  bool appends = file->status_flags & O_APPEND;
  off_t at = appends                        ? (off_t)draft->size
             : call->number == SYS_pwrite64 ? (off_t)arg[3]
                                            : file->offset;
  if ((file->status_flags & O_ACCMODE) == O_RDONLY) return CX_REFUSED;
  draft->has_time = false;
  if (call->number == SYS_ftruncate) return cx_answer_if(resize(draft, arg[1]), 0);
  if (call->number == SYS_pwrite64) return appends ? CX_REFUSED : write_from(draft, &whole, 1, &at);
  struct cx_verdict verdict = call->number == SYS_write ? write_from(draft, &whole, 1, &at)
                              : call->number == SYS_writev
                                  ? write_from(draft, whole.iov_base, arg[2], &at)
                                  : CX_REFUSED;
  if (verdict.action == CX_ANSWER) file->offset = at;
  return verdict;
}

/* Opening it would have set its time, even if nothing is written. A time that the run has been told
 * must stay, or it would think that someone else has written the file. */
static long write_out(const struct draft *draft, long fd) {
  long result = cx_write_at(fd, data_of(draft), draft->size, 0);
  if (result == 0 && (!draft->size || (size_t)draft->file.st_size > draft->size))
    result = cx_sys(ftruncate, fd, draft->size);
  if (draft->has_time)
    cx_sys(utimensat, fd, NULL, ((struct timespec[]){{0, UTIME_OMIT}, draft->file.st_mtim}), 0);
  return result;
}

/* After an error, such as a full disk, runs must meet the next one themselves. */
static long catch_up(struct draft *draft) {
  long result = write_out(draft, draft->number);
  drafts()->has_failed |= result < 0;
  draft->state = UNUSED;
  return result;
}

static struct cx_verdict describe(struct draft *draft, const struct cx_call *call) {
  if (!draft->has_time) cx_sys(clock_gettime, CLOCK_REALTIME_COARSE, &draft->file.st_mtim);
  draft->has_time = true;
  struct stat file = draft->file;
  cx_set_size(&file, draft->size);
  file.st_nlink = !draft->is_removed;
  file.st_ctim = file.st_mtim;
  if (draft->state == UNBORN) file.st_atim = file.st_mtim;
  return cx_describe(call, &file);
}

/* ---- Descriptors ---- */

static struct cx_verdict on_call(struct cx_fd *fd, const struct cx_call *call) {
  struct draft *draft = draft_of(fd);
  bool may_read = (fd->now.status_flags & O_ACCMODE) != O_WRONLY || call->number == SYS_lseek;
  if (call->effects & CX_READS_FD)
    return may_read ? cx_serve_contents(&fd->now, call, data_of(draft), draft->size) : CX_REFUSED;
  if (call->effects & CX_WRITES_FD) return change(&fd->now, draft, call);
  if (call->number == SYS_fstat || call->effects & CX_READS_PATH) return describe(draft, call);
  if (draft->state != BEHIND) return cx_serve_flags(fd, call);
  if (call->number != SYS_close) return cx_real_ops.on_call(fd, call);
  long result = draft->is_removed ? 0 : catch_up(draft);
  draft->state = UNUSED;
  cx_real_ops.on_call(fd, call);
  return cx_answer(result);
}

static long open_for_real(const struct cx_fd *fd) {
  const struct draft *draft = draft_of(fd);
  char link[32];
  cx_format(link, "/proc/self/fd/%d", drafts()->spares[place_of(draft)].fd);
  return draft->is_removed ? cx_open(link, fd->now.status_flags)
                           : cx_open(draft->path, fd->now.status_flags);
}

static const struct cx_file_ops draft_ops = {on_call, open_for_real};

static struct cx_verdict attach(const struct draft *draft, struct cx_verdict opened) {
  if (opened.action == CX_ANSWER) drafts()->of_fd[opened.result] = (uint8_t)place_of(draft);
  return opened;
}

/* ---- Opening ---- */

struct search {
  char inode[24];
  bool is_found;
};

static void look_at_mapping(const char *line, void *context) {
  struct search *search = context;
  search->is_found |= cx_find(line, search->inode) != NULL;
}

/* Its old contents would show through another name, descriptor or mapping. */
static bool has_one_way_in(const struct stat *file, ino_t *unmapped) {
  struct search search = {0};
  if (file->st_nlink != 1 || cx_has_real_way_to(file)) return false;
  if (*unmapped == file->st_ino) return true;
  cx_format(search.inode, " %lu ", file->st_ino);
  if (cx_each_line("/proc/self/maps", look_at_mapping, &search) < 0 || search.is_found)
    return false;
  *unmapped = file->st_ino;
  return true;
}

static bool find_spare(struct spare *spare, const struct cx_opening *opening) {
  char folder[LONGEST_PATH] = "";
  cx_copy(folder, opening->path, cx_last_name(opening->path) - opening->path);
  cx_append(folder, sizeof folder, ".");
  if (cx_noted(CX_NOTE_UMASK) || !*cx_last_name(opening->path) || opening->flags & O_NOFOLLOW)
    return false;
  if (spare->mode != opening->mode || !cx_equal(spare->folder, folder)) {
    long fd = cx_sys(openat, AT_FDCWD, folder, O_TMPFILE | O_RDWR | O_CLOEXEC, opening->mode);
    spare->mode = opening->mode;
    cx_format(spare->folder, "%s", folder);
    if (!cx_replace_hidden_fd(spare->fd, fd) || cx_sys(fstat, spare->fd, &spare->file) < 0)
      spare->file.st_mode = 0;
  }
  return (spare->file.st_mode & (S_IRUSR | S_IWUSR)) == (S_IRUSR | S_IWUSR);
}

/* A file that is too large for the journal must be refused as it would be in any other run. */
static bool may_cover(const struct cx_opening *opening) {
  long fd = opening->file.st_size <= (off_t)CAPACITY ? cx_open(opening->path, O_RDWR) : -EFBIG;
  cx_sys(close, fd);
  return fd >= 0;
}

static struct cx_verdict open_behind(struct draft *draft, struct cx_opening opening) {
  opening.flags &= ~O_TRUNC;
  struct cx_verdict verdict = attach(draft, cx_open_in_kernel(&draft_ops, &opening));
  if (verdict.action != CX_ANSWER) return verdict;
  draft->number = (int)verdict.result;
  if (!opening.file.st_mode) cx_sys(fstat, draft->number, &draft->file);
  draft->state = BEHIND;
  return verdict;
}

struct cx_verdict cx_draft_open(const struct cx_opening *opening) {
  struct cx_drafts *self = drafts();
  const struct stat *old = &opening->file;
  int flags = opening->flags;
  size_t place = 0;
  if (!self || self->has_failed || (flags & O_ACCMODE) == O_RDONLY) return CX_REFUSED;
  while (place < DRAFTS && self->all[place].state) place++;
  if (place == DRAFTS || cx_length(opening->path) >= LONGEST_PATH - 2) return CX_REFUSED;
  if (old->st_mode && (!S_ISREG(old->st_mode) || flags & O_EXCL || !(flags & O_TRUNC) ||
                       old->st_mode & (S_ISUID | S_ISGID) || cx_after(opening->path, "/sys/") ||
                       !has_one_way_in(old, &self->unmapped[place])))
    return CX_REFUSED;
  struct draft *draft = &self->all[place];
  draft->size = draft->is_removed = draft->has_time = 0;
  draft->file = *old;
  cx_format(draft->path, "%s", opening->path);
  if (!cx_state()->rollback) return flags & O_APPEND ? CX_REFUSED : open_behind(draft, *opening);
  if (old->st_mode ? !may_cover(opening) : !find_spare(&self->spares[place], opening))
    return CX_REFUSED;
  if (!old->st_mode) draft->file = self->spares[place].file;
  draft->state = old->st_mode ? COVERS : UNBORN;
  return attach(draft, cx_open_in_memory(&draft_ops, flags));
}

/* ---- Paths ---- */

bool cx_draft_named(const char *path) { return find(path); }

struct cx_verdict cx_draft_open_again(const struct cx_opening *opening) {
  struct draft *draft = find(opening->path);
  if (draft->state == BEHIND || opening->flags & (O_EXCL | O_DIRECTORY | O_NOFOLLOW))
    return CX_REFUSED;
  if (opening->flags & O_TRUNC) draft->size = draft->has_time = 0;
  return attach(draft, cx_open_in_memory(&draft_ops, opening->flags));
}

struct cx_verdict cx_draft_look_up(const struct cx_call *call, const char *path) {
  if (call->number != SYS_access) return describe(find(path), call);
  return cx_answer_if((int)call->arg[1] == F_OK, 0);
}

struct cx_verdict cx_draft_remove(const char *path) {
  struct draft *draft = find(path);
  draft->is_removed = draft->state == UNBORN ||
                      (draft->state == BEHIND && cx_sys(unlinkat, AT_FDCWD, path, 0) == 0);
  return cx_answer_if(draft->is_removed, 0);
}

/* Whether a path that leads nowhere ends in a link on the way, which may lead to a draft. */
static bool meets_loose_link(const char *path) {
  char folder[LONGEST_PATH];
  struct stat file;
  if (cx_length(path) >= sizeof folder) return true;
  cx_format(folder, "%s", path);
  for (size_t size = 0; (size = cx_last_name(folder) - folder) > 1;) {
    folder[size - 1] = '\0';
    if (cx_sys(newfstatat, AT_FDCWD, folder, &file, AT_SYMLINK_NOFOLLOW) == 0)
      return S_ISLNK(file.st_mode) && cx_sys(newfstatat, AT_FDCWD, folder, &file, 0) < 0;
  }
  return false;
}

bool cx_drafts_concern(const char *path, const struct stat *file) {
  EACH_DRAFT(draft) {
    bool adds_name = draft->state == UNBORN && !draft->is_removed;
    if (file->st_mode
            ? cx_same_file(file, &draft->file) || (adds_name && S_ISDIR(file->st_mode))
            : adds_name && (cx_find(path, cx_last_name(draft->path)) || meets_loose_link(path)))
      return true;
  }
  return false;
}

/* ---- The end ---- */

static long give_birth(const struct draft *draft) {
  struct spare *spare = &drafts()->spares[place_of(draft)];
  char link[32];
  cx_format(link, "/proc/self/fd/%d", spare->fd);
  const char *source = link;
  struct cx_call call = {
      .number = SYS_linkat,
      {cx_folder_of(&source), 0, AT_FDCWD, (uintptr_t)draft->path, AT_SYMLINK_FOLLOW}};
  call.arg[1] = (uintptr_t)source;
  /* To the kinds of state it is a new file, as it is to the program. */
  struct cx_call creation = {
      .number = SYS_mknodat, {AT_FDCWD, (uintptr_t)draft->path}, CX_NAMES_FILE};
  spare->folder[0] = '\0';
  long result = write_out(draft, spare->fd);
  if (result < 0 || draft->is_removed) return result;
  return cx_ask_kinds(&creation).action == CX_PASS ? cx_make_call(&call) : -EPERM;
}

static long uncover(const struct draft *draft) {
  long fd = cx_open_as_program(&(struct cx_opening){.path = draft->path, O_WRONLY | O_CLOEXEC});
  long result = fd < 0 ? fd : write_out(draft, fd);
  cx_sys(close, fd);
  return result;
}

bool cx_drafts_make_real(void) {
  EACH_DRAFT(draft) {
    if (draft->state == BEHIND)
      catch_up(draft);
    else if ((draft->state == UNBORN ? give_birth(draft) : uncover(draft)) < 0)
      return false;
  }
  return true;
}

/* A spare that has become a file must not hold it open, or it could not be executed. */
void cx_drafts_drop(void) {
  EACH_DRAFT(draft) {
    struct spare *spare = &drafts()->spares[place_of(draft)];
    if (draft->state == UNBORN && !spare->folder[0])
      cx_replace_hidden_fd(spare->fd, cx_open("/", O_PATH));
    draft->state = UNUSED;
  }
}

void cx_drafts_end(void) {
  if (!cx_state()->rollback || cx_rollback_shows_files()) cx_drafts_make_real();
  cx_drafts_drop();
}

static struct cx_outcome settle(bool is_runner) {
  (void)is_runner;
  EACH_DRAFT(draft) {
    struct stat now = {0};
    bool lags = draft->state == BEHIND && !draft->is_removed;
    long fd = lags ? cx_open(draft->path, O_WRONLY | O_NONBLOCK) : -1;
    if (cx_sys(fstat, fd, &now) == 0 && cx_same_file(&now, &draft->file) &&
        reach(draft, draft->size))
      write_out(draft, fd);
    cx_sys(close, fd);
    draft->state = UNUSED;
  }
  return CX_OK;
}

const struct cx_kind cx_drafts_kind = {.save = save, .settle = settle};
