/* Uses a few files as everyday programs do, in the order that its input gives, and prints what each
 * call returns. Three bytes make a step. Steps from 200 on are beyond a sealed run.
 *
 * With a second argument it first opens its input and an output, and then takes its time. With
 * PIPE set, it first makes a pipe. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *const names[] = {"old",  "new",   "table",     "missing",   "other", "./old",
                                    "link", "./new", "/dev/fd/4", "/dev/fd/3", ".",     "twin"};
static char buffer[600];
static int fds[3] = {-1, -1, -1}, ends[2] = {-1, -1};

static void show(const char *name, long result) {
  unsigned sum = 0;
  for (size_t i = 0; i < sizeof buffer; i++) sum = sum * 31 + buffer[i];
  printf("%s %ld %d %u\n", name, result, result < 0 ? errno : 0, sum);
}

static void show_stat(int result, const struct stat *about) {
  show("stat", result ? result
               : S_ISDIR(about->st_mode)
                   ? 0
                   : about->st_size * 1000000 + about->st_mode * 4 + about->st_nlink);
}

static void reopen(int *fd, const char *name, int flags) {
  if (*fd >= 0) show("close", close(*fd));
  show("open", *fd = open(name, flags, 0640));
}

static void plain_step(int kind, int *fd, const char *name, int value) {
  struct stat about, named;
  switch (kind) {
  case 0: reopen(fd, name, O_RDONLY | (value & 16 ? O_CLOEXEC : 0)); break;
  case 1: reopen(fd, name, O_RDWR | O_CREAT | O_TRUNC); break;
  case 2: reopen(fd, name, O_WRONLY | O_CREAT | O_TRUNC); break;
  case 3: reopen(fd, name, O_RDWR | O_CREAT | O_APPEND); break;
  case 4: show("write", write(*fd, memset(buffer, value, 20), value + 1)); break;
  case 5: show("pwrite", pwrite(*fd, "placed", 6, value * 40)); break;
  case 6: show("writev", writev(*fd, (struct iovec[]){{"ab", 2}, {buffer, value}}, 2)); break;
  case 7: show("read", read(*fd, buffer, value)); break;
  case 8: show("readv", readv(*fd, (struct iovec[]){{buffer, 3}, {buffer + 9, value}}, 2)); break;
  case 9: show("seek", lseek(*fd, value / 3, value % 3)); break;
  case 10: show("truncate", ftruncate(*fd, value * 20)); break;
  case 11: show_stat(fstat(*fd, &about), &about); break;
  case 12: show_stat(stat(name, &about), &about); break;
  case 13: show("access", access(name, F_OK)); break;
  case 14: show("unlink", unlink(name)); break;
  case 15: show("flags", fcntl(*fd, F_GETFL) * 2 + fcntl(*fd, F_GETFD)); break;
  case 16:
    show("set", value & 2 ? fcntl(*fd, F_SETFD, value & 1)
                          : fcntl(*fd, F_SETFL, value << 8 & (O_APPEND | O_NONBLOCK)));
    break;
  case 17: show("ids", setgid(getgid()) + setresuid(-1, getuid(), -1)); break;
  case 18: reopen(fd, name, O_RDWR | O_CREAT | O_EXCL); break;
  case 19: /* it is the same inode before and after the seal breaks */
    if (fstat(*fd, &about) || (value & 16 && getpgid(0) + fsync(-1) < -1) || stat(name, &named))
      break;
    show("same", about.st_ino == named.st_ino);
    break;
  case 20: {
    char *place = fstat(*fd, &about) || !about.st_size
                      ? MAP_FAILED
                      : mmap(NULL, 1, PROT_READ, MAP_PRIVATE, *fd, 0);
    show("map", place == MAP_FAILED ? -1 : *place);
    break;
  }
  case 200: show("dup", dup(*fd)); break;
  case 201: fflush(stdout), abort();
  case 202: show("rename", rename(name, "other")); break;
  case 203: show("umask", umask(value & 077)); break;
  case 204: show("large", pwrite(*fd, "far", 3, 2 << 20)); break;
  case 206: show("piped", read(ends[0], buffer, 9) * 10 + write(ends[1], "x", 1)); break;
  case 205: /* until it is killed */
    for (fflush(stdout);;) *(volatile char *)buffer = 0;
  default: break;
  }
}

int main(int argc, char **argv) {
  unsigned char steps[240];
  int input = open(argv[1], O_RDONLY);
  if (getenv("PIPE")) pipe(ends), fcntl(ends[0], F_SETFL, O_NONBLOCK);
  if (argc > 2) {
    show("early", fds[0] = open(argv[2], O_RDWR | O_CREAT | O_TRUNC, 0600));
    show("heading", write(fds[0], "heading", 7));
    for (volatile int spin = 0; spin < 2000000; spin++) continue;
  }
  long size = read(input, steps, sizeof steps);
  for (long i = 0; i + 2 < size; i += 3)
    plain_step(steps[i], &fds[steps[i + 1] / 16 % 3], names[steps[i + 1] % 16 % 12], steps[i + 2]);
}
