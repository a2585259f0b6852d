// Writes that the kernel makes for a run are undone, those that bypass the page's rights too.
//
// inputs: read memory-file other-process none
// expect: in-place openat process_vm_writev in-place
#include "case.h"
#include <sys/uio.h>

static char pages[8][PAGE];
static const char constant[PAGE] __attribute__((aligned(PAGE))) = "c";

int main(void) {
  const char *volatile fixed = constant;
  struct iovec from = {"v", 1}, to = {pages[6], 1};
  read_word();
  printf("%d %d %d %d\n", pages[2][0], pages[4][0], pages[6][0], fixed[0]);
  if (is("read")) MUST(pread(0, pages[2], 1, 0) == 1);
  if (is("other-process")) NEEDS(process_vm_writev(getpid(), &from, 1, &to, 1, 0) == 1);
  if (is("memory-file")) {
    int memory = open("/proc/self/mem", O_RDWR);
    NEEDS(pwrite(memory, "m", 1, (long)pages[4]) == 1 && pwrite(memory, "m", 1, (long)fixed) == 1);
  }
  return 0;
}
