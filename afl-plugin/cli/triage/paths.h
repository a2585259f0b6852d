// Reasoning about paths, and copying files into folders that may not exist yet.
#ifndef CLOSUREX_TRIAGE_PATHS_H
#define CLOSUREX_TRIAGE_PATHS_H

#include <stdbool.h>
#include <stddef.h>

#include "afl-plugin/cli/common/alloc.h"

// Whether `path` is `folder` or lies below it, judged by the text alone.
bool is_within(const char *path, const char *folder);
// `folders` ends with NULL, or is NULL.
bool is_within_any(const char *path, const char *const *folders);
// Names joined by single slashes, none of them `.` or `..`.
bool is_plain_relative(const char *path);
bool is_plain_absolute(const char *path);

char *parent_of(const char *path);
// The real path of `path`, or of its nearest ancestor that exists.
char *existing_part(const char *path);
// An absolute `path` with the links of its existing part followed.
char *resolve_path(const char *path);
// `path` as seen from the absolute folder `base`, with links followed in all but its last name.
char *absolute_from(const char *base, const char *path);

size_t file_size(const char *path);
// Both fail with a message.
void make_folders(const char *path);
void copy_file(const char *from, const char *to);

#endif
