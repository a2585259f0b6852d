/* A forked run would find a file as the last run left it. So each file that start-up has used gets
 * one stat between runs, but for the system's own. Those are looked at once a second, and after a
 * run that has changed one. */
#include "libclosurex/policy/startup-files.h"
#include "libclosurex/descriptors/table.h"

enum { NULL_DEVICE = 0x103, ZERO_DEVICE = 0x105 };
enum { SETTLING_MICROS = 20000 }; /* file times move in steps of up to a clock tick */

void cx_startup_files_begin(struct cx_startup_files *files, const struct stat *input) {
  struct stat proc = {0};
  cx_stat("/proc/self", &proc);
  files->proc_device = proc.st_dev;
  files->input = *input;
}

/* Start-up may have looked at a symbolic link, or through it. */
static struct cx_file_version version_of(const char *path, struct stat *info) {
  struct cx_file_version version = {.error = cx_sys(lstat, path, info)};
  if (!version.error && S_ISLNK(info->st_mode)) {
    version.link_changed = info->st_ctim;
    version.error = cx_sys(stat, path, info);
  }
  if (version.error) return version;
  version.device = info->st_dev;
  version.inode = info->st_ino;
  version.size = info->st_size;
  version.changed = info->st_ctim;
  return version;
}

/* A second change within the same tick would leave the time as it is. */
static void let_settle(struct timespec time) {
  int64_t changed = time.tv_sec * 1000000 + time.tv_nsec / 1000;
  int64_t age = cx_clock(CLOCK_REALTIME) - changed;
  if (age > -SETTLING_MICROS && age < SETTLING_MICROS) cx_sleep(SETTLING_MICROS - age);
}

static bool admit_device(const struct cx_startup_files *files, const struct stat *device) {
  return (cx_is_random_device(device) && files->admits_random_device) ||
         device->st_rdev == NULL_DEVICE || device->st_rdev == ZERO_DEVICE;
}

bool cx_startup_files_admit(struct cx_startup_files *files, const char *path, unsigned call) {
  struct stat info = {0};
  struct cx_file_version version = version_of(path, &info);
  if (version.error == -EFAULT) return false;
  if (cx_after(path, "/proc/") || cx_after(path, "/dev/fd/") || cx_after(path, "/dev/std"))
    return cx_equal(path, "/proc/filesystems") || cx_equal(path, "/proc/cpuinfo");
  if (!version.error) {
    if (cx_same_file(&info, &files->input) || info.st_dev == files->proc_device) return false;
    if (S_ISCHR(info.st_mode)) return admit_device(files, &info);
    if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode)) return false;
  }
  bool is_systems = cx_belongs_to_system(path);
  for (size_t i = 0; i < files->count; i++)
    if (cx_equal(path, files->files[i].path)) return true;
  struct cx_startup_file *file = &files->files[files->count];
  if (files->count == CX_COUNT(files->files) || cx_length(path) >= sizeof file->path) return false;
  if (!is_systems && (files->own_count == CX_MAX_STARTUP_FILES || cx_after(path, "/sys/") ||
                      (!version.error && !info.st_ctim.tv_nsec))) /* whole seconds only */
    return false;
  files->own_count += !is_systems;
  file->is_systems = is_systems;
  let_settle(version.changed);
  let_settle(version.link_changed);
  files->count++;
  file->call = call;
  file->version = version;
  cx_format(file->path, "%s", path);
  return true;
}

bool cx_startup_files_admit_output(const struct cx_startup_files *files, const char *path) {
  struct stat info = {0};
  long result = cx_sys(lstat, path, &info);
  if (result == -EFAULT || cx_after(path, "/proc/") || cx_after(path, "/sys/")) return false;
  CX_EACH_FD(fd) if (fd->device == info.st_dev && fd->inode == info.st_ino) return false;
  return result == -ENOENT || (S_ISREG(info.st_mode) && info.st_dev != files->proc_device &&
                               !cx_same_file(&info, &files->input));
}

const struct cx_startup_file *cx_startup_files_changed(struct cx_startup_files *files) {
  enum { SYSTEM_MICROS = 1000000 };
  bool *was_touched = &cx_state()->shared->has_changed_system,
       with_system = *was_touched || cx_micros() > files->system_due;
  if (with_system) {
    files->system_due = cx_micros() + SYSTEM_MICROS;
    *was_touched = false;
  }
  if (!with_system && !files->own_count) return NULL;
  for (const struct cx_startup_file *file = files->files; file < files->files + files->count;
       file++) {
    if (file->is_systems && !with_system) continue;
    struct stat info = {0};
    struct cx_file_version now = version_of(file->path, &info);
    if (cx_common(&now, &file->version, sizeof now) != sizeof now) return file;
  }
  return NULL;
}
