/* What the parts that serve a sealed run's files share. files.h is their interface.
 *
 * Only the plain forms of calls are served: every error but the end of a file is left to the
 * kernel. Pointers are not checked either, since a fault makes the run real. */
#ifndef LIBCLOSUREX_EMULATE_OPEN_FILES_H
#define LIBCLOSUREX_EMULATE_OPEN_FILES_H

#include "libclosurex/descriptors/table.h"

enum { CX_SEALED_FDS = 16, CX_MOST_OPENED = 16 };

/* The flags of an open that every kind of file may have. */
#define CX_PLAIN_FLAGS (O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK | CX_LARGE_FILE)

struct cx_files {
  const struct cx_input *input;
  /* A bit for each descriptor that this run may have changed; that it has opened in the kernel. */
  uint32_t touched, real;
  struct stat null_device;
  dev_t proc_device;
  unsigned opened_count;        /* may exceed what `opened` holds */
  ino_t opened[CX_MOST_OPENED]; /* in the kernel, by this run, which may still map them */
};

/* An open or a creat. */
struct cx_opening {
  const char *path;
  int flags;
  mode_t mode;
  struct stat file; /* zero if there is none yet */
};

static inline struct cx_files *cx_files(void) { return cx_state()->files; }

static inline struct cx_verdict cx_answer_if(bool is_right, long result) {
  return is_right ? cx_answer(result) : CX_REFUSED;
}

/* ---- open-files.c ---- */

extern const struct cx_file_ops cx_input_ops, cx_null_ops, cx_real_ops;

/* The number that the next open would get, or -1 if we serve none so high. */
int cx_next_number(void);
/* These need that number. */
struct cx_verdict cx_open_in_memory(const struct cx_file_ops *ops, int flags);
struct cx_verdict cx_open_in_kernel(const struct cx_file_ops *ops,
                                    const struct cx_opening *opening);
/* Serves memfd_create. */
struct cx_verdict cx_make_memory_file(const struct cx_call *call);
/* Whether the run may reach the file by a descriptor or a mapping that the kernel has. */
bool cx_has_real_way_to(const struct stat *file);
/* Shows an open to the kinds of state, and makes it. Returns a descriptor or -errno. */
long cx_open_as_program(const struct cx_opening *opening);

/* Serves the calls that read `data` or move in it. */
struct cx_verdict cx_serve_contents(struct cx_file *file, const struct cx_call *call,
                                    const uint8_t *data, size_t size);
/* Any spelling of stat but statx, with no unusual flag; and serving it. */
bool cx_is_plain_stat(const struct cx_call *call);
struct cx_verdict cx_describe(const struct cx_call *call, const struct stat *file);
struct cx_verdict cx_describe_input(const struct cx_call *call);
/* What is the same for every descriptor that is only in memory. */
struct cx_verdict cx_serve_flags(struct cx_fd *fd, const struct cx_call *call);

static inline void cx_set_size(struct stat *file, size_t size) {
  file->st_size = (off_t)size;
  file->st_blocks = (blkcnt_t)(cx_page_up(size) / 512);
}

/* ---- paths.c ---- */

struct cx_verdict cx_paths_serve(const struct cx_call *call, const char *path);

#endif
