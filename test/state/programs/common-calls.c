// Makes the call that its input names 500 times. The argument is `assembly` to avoid libc, or says
// what the run has started and waited for before.
#include "../cases/case.h"

int main(int argc, char **argv) {
  read_word();
  pthread_t thread;
  route = *argv[1] == 'a' ? 'a' : 'l';
  if (*argv[1] == 't')
    pthread_create(&thread, NULL, (void *)labs, NULL), pthread_join(thread, NULL);
  if (*argv[1] == 'c') fork() ? wait(NULL) : (_exit(0), 0);
  sched_yield(); // ends a seal, under which no call is reported either
  for (int i = 0; i < 500; i++) {
    if (is("mmap")) CALL(mmap, NULL, (long)PAGE, READ_WRITE, PRIVATE, -1, 0L);
    if (is("umask")) CALL(umask, 077);
    if (is("alarm")) CALL(alarm, 1000);
    if (is("dup2")) CALL(dup2, 1, 2);
  }
  return 0;
}
