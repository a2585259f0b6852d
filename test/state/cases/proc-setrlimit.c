// Resource limits lowered by a run, soft or hard, are back in the next.
//
// inputs: soft hard none
// expect: in-place setrlimit|in-place in-place
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

int main(void) {
  int c = getchar();
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  printf("lowered %d %d\n", files.rlim_cur == 3, files.rlim_max == 3);
  if (c != 'n') files.rlim_cur = 3;
  if (c == 'h') files.rlim_max = 3;
  setrlimit(RLIMIT_NOFILE, &files);
  printf("opened %d\n", open("/dev/null", O_RDONLY));
  return 0;
}
