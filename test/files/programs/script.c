/* Makes the calls that its input spells out, and prints what each returns. Steps end with ";".
 *
 * The steps in $SET_UP come first: before a persistent harness's loop with LOOP, else before the
 * fork server with INIT, and otherwise before the input is read. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

static int fd = -1; /* the last that was opened */

static long show(const char *path) {
  char text[64] = "";
  struct stat about;
  int file = open(path, O_RDONLY);
  if (file < 0 || fstat(file, &about) || read(file, text, sizeof text - 1) < 0) return -1;
  printf("%o:%s:", about.st_mode & ALLPERMS, strtok(text, "\n") ?: "");
  return close(file);
}

/* Every way to change a file's contents without a call of the write family. */
static long pour(const char *how, int from) {
  int ends[2];
  if (!strcmp(how, "hole")) return fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4);
  if (!strcmp(how, "room")) return fallocate(fd, 0, 0, 9000);
  if (!strcmp(how, "range")) return copy_file_range(from, NULL, fd, NULL, 8, 0);
  if (!strcmp(how, "send")) return sendfile(fd, from, NULL, 8);
  return pipe(ends) || write(ends[1], "spliced", 7) < 0 ? -1
                                                        : splice(ends[0], NULL, fd, NULL, 7, 0);
}

/* As an editor asks whether someone else has written the file that it saved. */
static long keeps_time(const char *path) {
  struct stat before, after;
  struct timespec start, now;
  if (fstat(fd, &before)) return -1;
  clock_gettime(CLOCK_REALTIME_COARSE, &start);
  do clock_gettime(CLOCK_REALTIME_COARSE, &now);
  while (now.tv_nsec == start.tv_nsec);
  if (close(fd) || close(dup(1)) || stat(path, &after)) return -1;
  return before.st_mtim.tv_nsec == after.st_mtim.tv_nsec ? 0 : -1;
}

static long take(const char *verb, const char *one, const char *two) {
  static const struct timespec long_ago[] = {{5, 5}, {7, 7}};
  int number = (int)strtol(two, NULL, 0);
  char link[32];
  sprintf(link, "/proc/self/fd/%d", fd);
#define STEP(name, action)                                                                         \
  if (!strcmp(verb, name)) return action
  STEP("show", show(one));
  STEP("read", fd = open(one, O_RDONLY));
  STEP("edit", fd = open(one, O_RDWR));
  STEP("make", fd = open(one, O_WRONLY | O_CREAT | O_TRUNC, *two ? number : 0644));
  STEP("make-new", fd = open(one, O_WRONLY | O_CREAT | O_EXCL, 0644));
  STEP("nameless", fd = open(one, O_WRONLY | O_TMPFILE, 0644));
  STEP("name", linkat(AT_FDCWD, link, AT_FDCWD, one, AT_SYMLINK_FOLLOW));
  STEP("reopen", fd = open(link, O_RDWR));
  STEP("close", close(fd));
  STEP("write", pwrite(fd, one, strlen(one), 0));
  STEP("pour", pour(one, open(two, O_RDONLY)));
  STEP("resize", ftruncate(fd, atol(one)));
  STEP("fchmod", fchmod(fd, strtol(one, NULL, 0)));
  STEP("chmod", chmod(one, number));
  STEP("chown", chown(one, number, number));
  STEP("touch", utimensat(AT_FDCWD, one, long_ago, AT_SYMLINK_NOFOLLOW));
  STEP("keeps-time", keeps_time(one));
  STEP("label", fsetxattr(fd, "user.label", one, strlen(one), 0));
  STEP("unlink", unlink(one));
  STEP("unlinkat", unlinkat(fd, one, 0));
  STEP("rename", rename(one, two));
  STEP("mkdir", mkdir(one, 0755));
  STEP("mkfifo", mkfifo(one, 0644));
  STEP("rmdir", rmdir(one));
  STEP("chdir", chdir(one));
  STEP("chroot", chroot(one) || chdir("/") ? -1 : 0);
  STEP("unshare", unshare(CLONE_NEWNS) ?: mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
  STEP("mount", *two ? mount(two, one, NULL, MS_BIND, NULL) : mount("none", one, "tmpfs", 0, NULL));
  STEP("umount", umount(one));
  STEP("setuid", setuid(atoi(one)));
  STEP("ring", syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0}));
  STEP("fork", fork() ? 0 : (setsid(), close(1), close(2), pause()));
  STEP("sleep", usleep(atoi(one)));
  STEP("complain", fd < 0 ? dprintf(atoi(one), "it is not open\n") : 0);
  STEP("abort", (fflush(stdout), abort(), 0));
  STEP("hang", (fflush(stdout), pause()));
  static int is_set_up;
  if (!strcmp(verb, "work") || (!strcmp(verb, "pack") && fd >= 0) ||
      (!strcmp(verb, "set-up") && !is_set_up++))
    for (volatile int spin = 0; spin < 3000000; spin++) continue;
  return 0;
}

static void follow(char *steps) {
  for (char *step = NULL; (step = strsep(&steps, ";")) && *step;) {
    const char *verb = strsep(&step, " "), *one = strsep(&step, " ") ?: "";
    long result = take(verb, one, step ?: "");
    printf("%s ", result >= 0        ? "ok"
                  : errno == EACCES  ? "EACCES"
                  : errno == ENOTDIR ? "ENOTDIR"
                  : errno == EBUSY   ? "EBUSY"
                                     : "failed");
  }
}

int main(void) {
  static char input[8192];
#ifndef LOOP
  follow(getenv("SET_UP"));
#endif
#ifdef INIT
  fflush(stdout);
  __AFL_INIT();
#endif
#ifdef LOOP
  follow(getenv("SET_UP"));
  while (__AFL_LOOP(1000))
#endif
  {
    long size = read(0, input, sizeof input - 1);
    input[size < 0 ? 0 : size] = '\0';
    printf("| ");
    follow(input);
    fflush(stdout);
  }
}
