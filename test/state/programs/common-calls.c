// Makes the call that its input names 500 times: through libc, or with an argument in assembly.
#include "../cases/case.h"

int main(int argc, char **argv) {
  read_word();
  route = argc > 1 ? 'a' : 'l';
  sched_yield(); // ends a seal, under which no call is reported either
  for (int i = 0; i < 500; i++) {
    if (is("mmap")) CALL(mmap, NULL, (long)PAGE, READ_WRITE, PRIVATE, -1, 0L);
    if (is("umask")) CALL(umask, 077);
    if (is("alarm")) CALL(alarm, 1000);
    if (is("dup2")) CALL(dup2, 1, 2);
  }
  return 0;
}
