// Takes its input as a list of calls to make on that same input, and prints what each gives.
// Two bytes make a step. Steps from 200 on do what no sealed run may.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../cases/assembly-call.h"

static const char *path;
static unsigned char buffer[8192];
static int fd;

static void show(const char *name, long result) {
  unsigned sum = 0;
  for (size_t i = 0; i < 300; i++) sum = sum * 31 + buffer[i];
  printf("%s %ld %d %u\n", name, result, result < 0 ? errno : 0, sum);
}

static void show_stat(int result, const struct stat *info) {
  show("stat", result ? result : info->st_size * 1000000 + info->st_mode);
}

static void map(int value) {
  int rights = value & 1 ? PROT_READ : PROT_READ | PROT_WRITE;
  unsigned char *area = mmap(NULL, value * 16, rights, MAP_PRIVATE, fd, 0);
  show("mmap", area == MAP_FAILED ? -1 : area[value]);
  if (area != MAP_FAILED && value & 2) munmap(area, value * 16);
}

static void describe(int by_path) {
  struct statx info;
  int result = by_path && fd ? statx(AT_FDCWD, path, 0, STATX_BASIC_STATS, &info)
                             : statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &info);
  show("statx", result ? result : info.stx_size * 1000000 + info.stx_mode);
}

static void change_mask(int value) {
  sigset_t set, old;
  memset(&set, value, sizeof set); // SIGSYS is bit 6 of a byte
  show("mask", sigprocmask(value % 3, value % 5 ? &set : NULL, &old));
  show("was", *(unsigned *)&old);
}

static int draws_random_bytes(void) {
  unsigned long bytes[2] = {0};
#if __GLIBC_PREREQ(2, 36)
  arc4random_buf(bytes, sizeof bytes);
#endif
  return (bytes[0] | bytes[1]) != 0;
}

// Where the input has no path, standard input stays in use.
static int open_again(int flags) { return fd ? open(path, flags) : open("/dev/null", O_WRONLY); }

static void reopen(int flags) {
  int opened = open_again(flags);
  show("open", opened);
  if (fd) fd = opened;
}

static void use_memory_file(int value) {
  int file = memfd_create("scratch", value & 1 ? MFD_CLOEXEC : 0);
  show("memory file", file * 2 + fcntl(file, F_GETFD));
  show("its flags", fcntl(file, F_GETFL));
  show("its text", write(file, "text", 4) + pread(file, buffer + value, 9, 1));
  if (value & 6) close(file);
}

static void plain_step(int kind, int value) {
  struct stat info;
  switch (kind % 25) {
  case 0: reopen(value & 1 ? O_RDONLY : O_RDONLY | O_CLOEXEC | O_NONBLOCK); break;
  case 1: show("read", read(fd, buffer + value, value)); break;
  case 2: show("pread", pread(fd, buffer, value, value % 50)); break;
  case 3: show("set", lseek(fd, value, SEEK_SET)); break;
  case 4: show("cur", lseek(fd, value % 8, SEEK_CUR)); break;
  case 5: show("end", lseek(fd, value % 4 - 2, SEEK_END)); break;
  case 6: show_stat(fstat(fd, &info), &info); break;
  case 7:
    show_stat(value & 1 ? stat(path, &info)
                        : lstat(value & 2 ? "missing/file" : "/etc/passwd/file", &info),
              &info);
    break;
  case 8: show("flags", fcntl(fd, value & 1 ? F_GETFL : F_GETFD)); break;
  case 9:
    show("cloexec", fcntl(fd, F_SETFD, value & 1));
    show("set", fcntl(fd, F_SETFL, O_NONBLOCK));
    show("flags", fcntl(fd, F_GETFL) + fcntl(fd, F_SETFL, 0));
    break;
  case 10: show("close", close(open_again(O_RDONLY))); break;
  case 11: show("tty", isatty(fd) - 1); break;
  case 12: show("access", access(value & 1 ? path : "missing", R_OK)); break;
  case 13: show("null", write(open("/dev/null", O_WRONLY), buffer, value)); break;
  case 14: show("flush", fflush(stdout)); break;
  case 15: free(memset(malloc(value * 4000 + 1), value, value * 4000 + 1)); break;
  case 16: show("advise", -posix_fadvise(fd, 0, value, POSIX_FADV_SEQUENTIAL)); break;
  case 17: describe(value & 1); break;
  case 18: change_mask(value); break;
  case 19:
    show("vector", writev(1, (struct iovec[]){{"ab", 2}, {"", 0}, {"c\n", 2}}, value % 4));
    break;
  case 20: show("by number", syscall(SYS_read, fd, buffer, value)); break;
  case 21: show("random", draws_random_bytes()); break;
  case 22: use_memory_file(value); break;
  case 23:
    show("wild", lseek(fd, (value & 1 ? -1 : 1) * (1L << (value / 6 % 41 + 20)), value % 3));
    show("there", read(fd, buffer, value));
    break;
  default: map(value | 16);
  }
}

static void on_signal(int number) { show("signal", number); }

static void odd_step(int kind, int value) {
  sigset_t pending;
  switch (kind % 14) {
  case 0: show("bad buffer", pread(fd, (void *)8, 4, 0)); break;
  case 1: show("bad path", open((char *)8, O_RDONLY)); break;
  case 2: show("bad whence", lseek(fd, 0, 99)); break;
  case 3: show("raw read", assembly_call(SYS_read, fd, buffer, value, 0, 0, 0)); break;
  case 4: show("dup", fd = dup(fd)); break;
  case 5: show("reopen", fd = open(".cur_input", O_RDONLY)); break;
  case 6: show("close", close(fd)); break;
  case 7: show("pending", sigpending(&pending)); break;
  case 8: signal(SIGSYS, on_signal), raise(SIGSYS); break;
  case 9: fflush(stdout), *(volatile int *)8 = 1; break;
  case 10: abort();
  case 11: show("hole", lseek(fd, 0, SEEK_HOLE)); break;
  case 12: show("wide", (long)fwrite(memset(malloc(50000), ' ', 50000), 1, 50000, stdout)); break;
  default:
    for (volatile int spin = 0; spin < 5000000; spin++) continue;
  }
}

int main(int argc, char **argv) {
  unsigned char steps[64];
  path = argc > 1 ? argv[1] : "missing";
  fd = argc > 1 ? open(path, O_RDONLY) : 0;
  long size = read(fd, steps, sizeof steps);
  for (long i = 0; i + 1 < size; i += 2)
    (steps[i] < 200 ? plain_step : odd_step)(steps[i], steps[i + 1]);
  return (int)size;
}
