// Whole files and folders. A function that returns false or NULL leaves the cause in errno.
#ifndef CLOSUREX_CLI_FILES_H
#define CLOSUREX_CLI_FILES_H

#include <stdbool.h>
#include <stddef.h>

#include "afl-plugin/cli/common/alloc.h"

char *join_path(const char *folder, const char *name);
// The part of `path` after its last slash.
const char *file_name(const char *path);

// Both follow symbolic links.
bool is_folder(const char *path);
bool is_file(const char *path);

// The bytes of a regular file, followed by a NUL. EFBIG if it holds more than `limit` bytes.
// `size` may be NULL.
char *read_file(const char *path, size_t limit, size_t *size);
bool write_all(int fd, const void *data, size_t size);
// Creates or truncates `path`.
bool write_file(const char *path, const void *data, size_t size);

// Appends the sorted paths of what `folder` holds, without `.` and `..`.
bool list_folder(const char *folder, struct strings *paths);
// A new private folder under $TMPDIR, or /tmp, as an absolute path. Fails with a message.
char *make_temporary_folder(void);
// Removes `path` and all below it, never following a link or entering another file system.
bool remove_tree(const char *path);

// The absolute path of an executable, searched in $PATH if `name` has no slash.
char *find_program(const char *name);

#endif
