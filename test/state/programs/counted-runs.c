// Counts every run that begins, in a part of the fuzzer's map that nothing clears. That takes no
// system call. Every seventh run ends as the first byte of its input says.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { COUNTER_OFFSET = 3 << 20 };

int main(void) {
  char how = 0, **map = dlsym(RTLD_DEFAULT, "__afl_area_ptr"); // the compiler reserves that name
  read(0, &how, 1);
  if (++*(volatile long *)(*map + COUNTER_OFFSET) % 7) return 0;
  switch (how) {
  case 'a': abort();
  case 'f': return *(volatile int *)8;
  case 'l':
    for (volatile int spin = 0; spin < 5000000; spin++) continue;
    break;
  case 'u': sync_file_range(-1, 0, 0, 0); break;
  }
  return 7;
}
