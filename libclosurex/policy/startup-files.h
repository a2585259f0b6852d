/* The files that a traced start-up has read or looked for. */
#ifndef LIBCLOSUREX_POLICY_STARTUP_FILES_H
#define LIBCLOSUREX_POLICY_STARTUP_FILES_H

#include "libclosurex/base/os.h"

enum { CX_MAX_STARTUP_FILES = 32, CX_MAX_SYSTEM_FILES = 1024 };

struct cx_startup_files {
  struct stat input;
  dev_t proc_device;
  bool admits_random_device;
  size_t count, own_count;
  int64_t system_due;
  struct cx_startup_file {
    unsigned call;
    bool is_systems;
    struct cx_file_version {
      long error;
      dev_t device;
      ino_t inode;
      off_t size;
      struct timespec changed, link_changed;
    } version;
    char path[256];
  } files[CX_MAX_SYSTEM_FILES];
};

void cx_startup_files_begin(struct cx_startup_files *files, const struct stat *input);
/* Whether start-up's call number `call` may use the path. If so, keeps an eye on it. */
bool cx_startup_files_admit(struct cx_startup_files *files, const char *path, unsigned call);
/* Whether it may write there, given that this can be undone. */
bool cx_startup_files_admit_output(const struct cx_startup_files *files, const char *path);
/* The first that has changed, or null. */
const struct cx_startup_file *cx_startup_files_changed(struct cx_startup_files *files);

#endif
