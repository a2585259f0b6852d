// The file systems inside a virtual machine.
#include "afl-plugin/cli/triage/vm/root.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/vm/ramdisk.h"

#define CACHED RAMDISK "/" SHARE_CACHED
#define LIVE RAMDISK "/" SHARE_LIVE
#define OWN RAMDISK "/" SHARE_OWN
// All that a job writes lies in one file system, so that one look tells how much that is.
#define WRITTEN RAMDISK "/written"
#define ROOT RAMDISK "/root"

#define SHARE_OPTIONS "trans=virtio,version=9p2000.L,msize=512000"

static void mount_at(const char *path, const char *source, const char *type, unsigned long flags,
                     const char *options) {
  if (!is_file(path)) make_folders(path);
  if (mount(source, path, type, flags, options) != 0)
    fail("cannot mount %s at %s: %s", source, path, strerror(errno));
}

void mount_processes(void) { mount_at("/proc", "proc", "proc", 0, NULL); }

static void add_link(const char *target, const char *path) {
  if (symlink(target, path) != 0) fail("cannot make the link %s: %s", path, strerror(errno));
}

void mount_kernel_folders(void) {
  mount_processes();
  mount_at("/sys", "sysfs", "sysfs", 0, NULL);
  mount_at("/dev", "devtmpfs", "devtmpfs", 0, NULL);
  mount_at("/dev/pts", "devpts", "devpts", 0, NULL);
  add_link("/proc/self/fd", "/dev/fd");
  add_link("fd/0", "/dev/stdin");
  add_link("fd/1", "/dev/stdout");
  add_link("fd/2", "/dev/stderr");
}

void mount_shares(void) {
  mount_at(CACHED, SHARE_CACHED, "9p", MS_RDONLY, SHARE_OPTIONS ",cache=loose");
  mount_at(LIVE, SHARE_LIVE, "9p", MS_RDONLY, SHARE_OPTIONS);
  // The kernel starts modprobe from this root when a target needs a driver.
  static const char *const system[] = {"/lib", "/lib64", "/sbin", "/bin", "/usr"};
  for (size_t i = 0; i < COUNT_OF(system); i++) {
    char *target = format(CACHED "%s", system[i]);
    add_link(target, system[i]);
    free(target);
  }
}

// The lower folder is named by a descriptor, because its name may hold commas.
static void mount_copy(const char *source, const char *path) {
  static int copies;
  int lower = open(source, O_PATH | O_CLOEXEC);
  if (lower < 0) fail("cannot open %s: %s", source, strerror(errno));
  char *upper = format(WRITTEN "/%d/upper", ++copies);
  char *work = format(WRITTEN "/%d/work", copies);
  char *options = format("lowerdir=/proc/self/fd/%d,upperdir=%s,workdir=%s,redirect_dir=on", lower,
                         upper, work);
  make_folders(upper);
  make_folders(work);
  mount_at(path, source, "overlay", 0, options);
  free(options);
  free(work);
  free(upper);
  close(lower);
}

static void mount_read_only(const char *source, const char *path) {
  if (is_file(source) && !is_file(path)) copy_file("/dev/null", path);
  mount_at(path, source, NULL, MS_BIND, NULL);
}

static void place(enum placing how, const char *on_host, const char *in_root) {
  char *source = format(LIVE "%s", on_host);
  char *path = format(ROOT "%s", in_root);
  if (how == PLACE_OWN) {
    mount_at(path, SHARE_OWN, "9p", 0, SHARE_OPTIONS);
  } else if (how == PLACE_READ_ONLY) {
    mount_read_only(source, path);
  } else if (is_folder(source)) {
    mount_copy(source, path);
  } else {
    unlink(path);
    copy_file(source, path);
  }
  free(path);
  free(source);
}

// The copy's /dev/shm shows through, as a campaign may lie there.
static void add_devices(void) {
  make_folders(ROOT "/dev/shm");
  chmod(ROOT "/dev/shm", 01777);
  mount_at(WRITTEN "/shm", ROOT "/dev/shm", NULL, MS_BIND, NULL);
  mount_at(ROOT "/dev", "/dev", NULL, MS_BIND | MS_REC, NULL);
  mount_at(ROOT "/dev/shm", WRITTEN "/shm", NULL, MS_BIND, NULL);
  mount_at(ROOT "/sys", "/sys", NULL, MS_BIND, NULL);
}

void enter_fresh_root(const struct vm_job *job) {
  mount_at(WRITTEN, "tmpfs", "tmpfs", 0, "size=100%,nr_inodes=100m");
  mount_copy(CACHED, ROOT);
  add_devices();
  for (char **word = job->places.items; word && *word; word += 3)
    place((enum placing)word[0][0], word[1], word[2]);
  // A process that has only changed its root may not make a user namespace.
  if (chdir(ROOT) != 0 || mount(".", "/", NULL, MS_MOVE, NULL) != 0 || chroot(".") != 0)
    fail("cannot enter the job's root folder: %s", strerror(errno));
}
