/* Describes the folder "tree", changes it as the input says, and describes it again.
 *
 * Each step is four bytes: what to do, to which two names, and who does it. HELD opens and maps two
 * files before the fork server starts, and SET_UP does so in a persistent harness's set-up. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char *const names[] = {"a",   "b",   "big", "d",    "d/x",  "d/y",   "d/sub",  "e",
                                    "e/x", "new", "two", "link", "twin", "way/x", "d/../a", "lost"};
static int tree, kept = -1, held = -1;
static char *mapped;

static void describe(const char *path, int in_full) {
  struct stat about;
  char text[4096], label[16] = "";
  unsigned long sum = 0;
  if (lstat(path, &about)) return;
  int fd = S_ISREG(about.st_mode) ? open(path, O_RDONLY) : -1;
  for (long size; (size = read(fd, text, sizeof text)) > 0;)
    while (size--) sum = sum * 31 + text[size];
  if (fd >= 0) close(fd);
  lgetxattr(path, "user.label", label, sizeof label - 1);
  printf("%s %o %lx %s", path, about.st_mode, sum, label);
  if (in_full)
    printf(" %ld %ld", about.st_mtim.tv_nsec, S_ISDIR(about.st_mode) ? 0 : about.st_nlink);
  printf(", ");
  struct dirent **entries;
  int count = S_ISDIR(about.st_mode) ? scandir(path, &entries, NULL, alphasort) : 0;
  for (int i = 0; i < count; i++) {
    snprintf(text, sizeof text, "%s/%s", path, entries[i]->d_name);
    if (entries[i]->d_name[0] != '.') describe(text, in_full);
  }
}

static long put(int fd, const char *text) {
  long result = fd < 0 ? -1 : write(fd, text, strlen(text));
  if (fd >= 0) close(fd);
  return result;
}

static long write_mapped(int fd) {
  struct stat about;
  if (fd < 0 || fstat(fd, &about) || !S_ISREG(about.st_mode) || !about.st_size) return -1;
  char *place = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return place == MAP_FAILED ? -1 : ++*place;
}

static long bind_to(const char *path) {
  struct sockaddr_un address = {AF_UNIX};
  strcpy(address.sun_path, path);
  return bind(socket(AF_UNIX, SOCK_DGRAM, 0), (void *)&address, sizeof address);
}

static long change(const unsigned char *step) {
  const char *one = names[step[1] % 16], *two = names[step[2] % 16];
  char path[64], other[64];
  sprintf(path, "tree/%s", one);
  sprintf(other, "tree/%s", two);
  switch (step[0]) {
  case 0: return put(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644), two);
  case 1: return put(openat(tree, one, O_WRONLY | O_APPEND), two);
  case 2: return put(open(path, O_RDWR | O_CREAT | O_EXCL, 0600), two);
  case 3: return truncate(path, step[2] * 100);
  case 4: return unlink(path);
  case 5: return unlinkat(tree, one, step[2] & 1 ? AT_REMOVEDIR : 0);
  case 6: return rename(path, other);
  case 7: return renameat2(tree, one, tree, two, RENAME_EXCHANGE);
  case 8: return renameat2(tree, one, AT_FDCWD, other, RENAME_NOREPLACE);
  case 9: return link(path, other);
  case 10: return symlinkat(step[2] % 16 == 14 ? "a" : two, tree, one);
  case 11: return mkdir(path, 0755);
  case 12: return rmdir(path);
  case 13: return chmod(path, (int[]){0, 0500, 0700, 0777}[step[2] % 4]);
  case 14:
    return utimensat(tree, one, (struct timespec[]){{5, 5}, {7, step[2]}}, AT_SYMLINK_NOFOLLOW);
  case 15: return write_mapped(open(path, O_RDWR));
  case 16: return setxattr(path, "user.label", two, strlen(two), 0);
  case 17: return removexattr(path, "user.label");
  case 18: return (kept = open(path, O_RDONLY)) < 0 ? -1 : 0;
  case 19: return fchmod(kept, 0640);
  case 20: return sprintf(path, "/dev/fd/%d", kept), put(open(path, O_WRONLY), two);
  case 21: return bind_to(path);
  case 22: return write(held, two, strlen(two));
  case 23: return mapped ? ++mapped[step[2] % 4] : 0;
  case 24: return write_mapped(held);
  case 25: return sprintf(other, "echo more >>%s; rm -f %s/x", path, path), system(other);
#ifdef SYS_creat
  case 26: return put(syscall(SYS_creat, path, 0600), one);
#else
  case 26: return put(creat(path, 0600), one);
#endif
  case 100: abort();
  case 101: return fflush(stdout), pause();
  case 102: /* a child that outlives the run, and goes on writing */
    for (int fd = open(path, O_WRONLY), is_child = !fork(); is_child; usleep(100))
      setsid(), pwrite(fd, "x", 1, 0);
    return 0;
  case 103: { /* fills the disk */
    static char block[4096] = "full";
    for (int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
         write(fd, block, sizeof block) > 0;)
      continue;
    return -1;
  }
  default: return 0;
  }
}

static void *report(void *step) {
  errno = 0;
  long result = change(step);
  printf("%d ", result < 0 ? -errno : 0);
  return NULL;
}

static void take(unsigned char *step) {
  pthread_t thread;
  pid_t child;
  fflush(stdout);
  if (step[3] == 1) {
    pthread_create(&thread, NULL, report, step);
    pthread_join(thread, NULL);
  } else if (step[3] != 2) {
    report(step);
  } else if ((child = fork())) {
    waitpid(child, NULL, 0);
  } else {
    report(step);
    fflush(stdout);
    _exit(0);
  }
}

static void hold(void) {
  held = open("held", O_RDWR);
  int fd = open("mapped", O_RDWR);
  mapped = mmap(NULL, 4, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  close(fd);
}

int main(int argc, char **argv) {
  unsigned char input[4096];
#ifdef HELD
  hold();
  __AFL_INIT();
#endif
#ifdef SET_UP
  held = open("held", O_RDWR);
  write(held, "set up", 6);
  if (mkdir("work", 0700)) abort();
  while (__AFL_LOOP(1000))
#endif
  {
    long size = read(argc > 1 ? open(argv[1], O_RDONLY) : 0, input, sizeof input);
    tree = open("tree", O_RDONLY);
    describe("tree", 1);
    describe("held", 0);
    describe("mapped", 1);
    puts("");
    for (long at = 0; at + 4 <= size; at += 4) take(input + at);
    puts("");
    describe("tree", 0);
    describe("held", 0);
    fflush(stdout);
  }
}
