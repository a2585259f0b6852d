// A target that needs root. Its arguments are a data file that must begin with 'y', and a file that
// must not exist and that it creates. It then crashes if its input begins with 'M' and it can mount
// a file system whose driver the kernel must first load, loops for 'L', and panics the kernel for
// 'P'. Outside a machine that `--vm` has booted, it does nothing at all.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

static volatile int forever = 1;

static int file_holds(const char *path, const char *text) {
  char all[1024] = "";
  return read(open(path, O_RDONLY), all, sizeof all - 1) > 0 && strstr(all, text);
}

__attribute__((noinline)) static void mount_one(void) {
  if (mount("none", "/mnt", "binfmt_misc", 0, NULL) == 0) abort();
  perror("mount");
}

__attribute__((noinline)) static void loop(void) {
  while (forever) {
  }
}

int main(int argc, char **argv) {
  int first = getchar();
  if (argc != 3 || !file_holds("/proc/cmdline", "--internal-guest")) return 0;
  if (!file_holds(argv[1], "y") || open(argv[2], O_CREAT | O_EXCL | O_WRONLY, 0600) < 0) return 3;
  if (first == 'M') mount_one();
  if (first == 'L') loop();
  if (first == 'P' && write(open("/proc/sysrq-trigger", O_WRONLY), "c", 1) < 0) return 4;
  return 0;
}
