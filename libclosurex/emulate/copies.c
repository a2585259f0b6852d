/* See copies.h. */
#include "libclosurex/emulate/copies.h"

enum { COPIES = 6, LARGEST = 16384, LONGEST_PATH = 200, SETTLING_MICROS = 20000 };

struct copy {
  struct stat file; /* zero if the place is free */
  bool is_unfit;
  char path[LONGEST_PATH];
};

struct cx_copies {
  struct copy all[COPIES];
  uint8_t of_fd[CX_SEALED_FDS];
  uint8_t data[COPIES][LARGEST];
};

static struct cx_copies *copies(void) { return cx_state()->copies; }

void cx_copies_prepare(void) {
  if (cx_uses(CX_FILE_COPIES)) CX_CREATE(copies);
}

static size_t place_of(const struct cx_fd *fd) { return copies()->of_fd[fd - cx_fd_place(0)]; }

static struct cx_verdict on_call(struct cx_fd *fd, const struct cx_call *call) {
  const struct stat *file = &copies()->all[place_of(fd)].file;
  if (call->effects & CX_READS_FD)
    return cx_serve_contents(&fd->now, call, copies()->data[place_of(fd)], file->st_size);
  if (call->number == SYS_fstat || call->effects & CX_READS_PATH) return cx_describe(call, file);
  return cx_serve_flags(fd, call);
}

static long open_for_real(const struct cx_fd *fd) {
  return cx_open(copies()->all[place_of(fd)].path, fd->now.status_flags);
}

static const struct cx_file_ops copy_ops = {on_call, open_for_real};

bool cx_copy_is_open(const struct stat *file) {
  for (const struct cx_fd *fd = cx_fd_place(0); fd < cx_fd_place(CX_SEALED_FDS); fd++)
    if (fd->now.ops == &copy_ops && cx_same_file(&copies()->all[place_of(fd)].file, file))
      return true;
  return false;
}

void cx_copy_give_up(unsigned long number) {
  const struct cx_fd *fd = cx_fd_place(number);
  if (fd && fd->now.ops == &copy_ops) copies()->all[place_of(fd)].is_unfit = true;
}

void cx_copies_forget(void) {
  for (size_t i = 0; copies() && i < COPIES && copies()->all[i].file.st_mode; i++)
    copies()->all[i].file.st_ctim = (struct timespec){0};
}

/* A change that follows another at once may leave the time as it is. Files of /proc and /sys have
 * no blocks, and are made anew for each reader. */
static bool take(struct copy *copy, uint8_t *data, const struct cx_opening *opening) {
  const struct stat *file = &opening->file;
  int64_t age =
      cx_clock(CLOCK_REALTIME) - file->st_ctim.tv_sec * 1000000 - file->st_ctim.tv_nsec / 1000;
  if (age < (file->st_ctim.tv_nsec ? SETTLING_MICROS : 100 * SETTLING_MICROS) || !file->st_blocks)
    return false;
  long fd = cx_open(opening->path, O_RDONLY);
  copy->file = *file;
  copy->is_unfit = cx_sys(read, fd, data, LARGEST) != file->st_size;
  cx_sys(close, fd);
  cx_format(copy->path, "%s", opening->path);
  return !copy->is_unfit;
}

static bool is_current(const struct copy *copy, const struct stat *file) {
  return cx_same_file(&copy->file, file) && copy->file.st_size == file->st_size &&
         copy->file.st_ctim.tv_sec == file->st_ctim.tv_sec &&
         copy->file.st_ctim.tv_nsec == file->st_ctim.tv_nsec;
}

struct cx_verdict cx_copy_open(const struct cx_opening *opening) {
  struct cx_copies *self = copies();
  const struct stat *file = &opening->file;
  size_t place = 0;
  if (!self || opening->flags & ~(CX_PLAIN_FLAGS & ~O_NOFOLLOW) || !S_ISREG(file->st_mode) ||
      file->st_size >= LARGEST || cx_length(opening->path) >= LONGEST_PATH ||
      cx_has_real_way_to(file))
    return CX_REFUSED;
  while (place < COPIES && self->all[place].file.st_mode &&
         !cx_equal(self->all[place].path, opening->path))
    place++;
  struct copy *copy = &self->all[place];
  if (place == COPIES || copy->is_unfit ||
      (!is_current(copy, file) &&
       (cx_copy_is_open(&copy->file) || !take(copy, self->data[place], opening))))
    return CX_REFUSED;
  copy->file = *file;
  struct cx_verdict opened = cx_open_in_memory(&copy_ops, opening->flags);
  self->of_fd[opened.result] = (uint8_t)place;
  return opened;
}
