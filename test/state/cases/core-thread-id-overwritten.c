// A run that overwrites the thread id in libc's thread block does not pass that on.
//
// inputs: look smash
// expect: in-place
#include "case.h"

int main(void) {
  pid_t *id = NULL;
  read_word();
  // In steps of two, since the upper half of a pointer can equal a small pid.
  for (pid_t *at = (pid_t *)pthread_self(); !id && at < (pid_t *)pthread_self() + 256; at += 2)
    if (*at == getpid()) id = at;
  MUST(id);
  if (is("smash")) *id = 0x41414141;
  _exit(0);
}
