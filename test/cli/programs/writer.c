// Writes a file in the way that its input's first word names. With "leak" in the input, what it
// writes depends on whether that input has run before, through a kept variable and no branch.
#include <closurex.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

CLOSUREX_KEEP static volatile int leaks;
static char input[64], name[4096];

static int is(const char *word) { return strncmp(input, word, strlen(word)) == 0; }

static void put(int folder, const char *path, int flags, long value) {
  int fd = openat(folder, path, O_WRONLY | O_CREAT | flags, 0600);
  dprintf(fd, "%s\n%ld\n", input, value);
  close(fd);
}

static void write_plainly(int leaked, const char *elsewhere) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  put(AT_FDCWD, "result", O_TRUNC, is("plain") * leaked);
  if (is("append")) put(AT_FDCWD, "log", O_APPEND, leaked);
  if (is("elsewhere")) put(open(elsewhere, O_PATH), "far", O_TRUNC, leaked);
  if (is("clock")) put(AT_FDCWD, "time.log", O_APPEND, now.tv_nsec);
  if (is("pid")) sprintf(name, "pid-%d", getpid()), put(AT_FDCWD, name, O_TRUNC, 0);
  if (is("name")) sprintf(name, "name-%d", leaked), put(AT_FDCWD, name, O_TRUNC, 0);
  if (is("device")) put(AT_FDCWD, "/dev/stdout", O_APPEND, 0), put(AT_FDCWD, "/dev/null", 0, 0);
}

static void write_cleverly(int leaked, const char *argument) {
  if (is("rename")) {
    close(mkstemp(strcpy(name, "draft-XXXXXX")));
    put(AT_FDCWD, name, O_TRUNC, leaked);
    rename(name, "renamed");
  }
  if (is("folder")) {
    unlink("sub/inner"), rmdir("sub"), mkdir("sub", 0700);
    put(AT_FDCWD, "sub/inner", O_TRUNC, leaked);
  }
  if (is("map")) {
    int fd = open("mapped", O_RDWR | O_CREAT | O_TRUNC, 0600);
    ftruncate(fd, 1);
    *(char *)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0) = (char)('0' + leaked);
  }
  if (is("flood")) { // more changes than inotify queues
    int fds[] = {creat("even", 0600), creat("odd", 0600)};
    for (int i = 0; i < 17000; i++) write(fds[i % 2], "x", 1);
    put(AT_FDCWD, "last", O_TRUNC, leaked);
  }
  if (is("beside")) sprintf(name, "%s.out", argument), put(AT_FDCWD, name, O_TRUNC, leaked);
  if (is("mode")) put(AT_FDCWD, "moded", O_TRUNC, 0), chmod("moded", 0600 + 0100 * leaked);
  if (is("repeat")) { // like a buffer that is never emptied
    int fd = open("repeated", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    write(fd, "0\n0\n", 2 + 2 * leaked);
  }
}

int main(int argc, char **argv) {
  read(strstr(argv[argc - 1], ".cur_input") ? open(argv[argc - 1], O_RDONLY) : STDIN_FILENO, input,
       sizeof input - 1);
  int leaked = 0;
  if (strstr(input, "leak")) leaked = leaks, leaks = 1;
  write_plainly(leaked, argv[argc - 1]);
  write_cleverly(leaked, argv[argc - 1]);
  return 0;
}
