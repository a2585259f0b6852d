// A System V segment that a run attaches is detached at its end, and one from before main is back.
//
// inputs: attach detach none
// expect: shmat shmdt in-place
#include "case.h"
#include <sys/shm.h>

static int segment;
static char *old;

BEFORE_MAIN {
  segment = shmget(IPC_PRIVATE, PAGE, 0600);
  old = strcpy(shmat(segment, NULL, 0), "shared");
  shmctl(segment, IPC_RMID, NULL);
}

int main(void) {
  char *const far = (char *)0x200000000000;
  read_word();
  puts(old);
  SHOW(is_mapped(far));
  if (is("attach")) MUST(shmat(segment, far, 0) == far);
  if (is("detach")) MUST(shmdt(old) == 0);
  return 0;
}
