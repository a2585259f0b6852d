// Rights are back after mprotect, and so is read-only memory that a run unlocked, wrote and locked.
//
// inputs: seal patch-constant open-reserve write-constant new none
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'signal SIGSEGV' 'exit 0' 'exit 0'
// expect: in-place mprotect in-place crash in-place in-place
// routes: yes
#include "case.h"

static char *old, *reserve;
static const char constant[PAGE] __attribute__((aligned(PAGE))) = "c";

BEFORE_MAIN {
  old = filled_pages(2, 'o');
  reserve = mmap(NULL, 16 * PAGE, PROT_NONE, PRIVATE, -1, 0);
}

static void unlock_and_write(volatile char *page, int rights_after) {
  MUST(CALL(mprotect, (void *)page, PAGE, READ_WRITE) == 0);
  SHOW(page[0]++);
  MUST(CALL(mprotect, (void *)page, PAGE, rights_after) == 0);
}

int main(void) {
  volatile char *volatile fixed = (char *)constant;
  read_word();
  SHOW(old[0]++);
  SHOW(fixed[0]);
  SHOW(write(1, reserve, 1));
  if (is("seal")) unlock_and_write(old, PROT_NONE);
  if (is("patch-constant")) unlock_and_write(fixed, PROT_READ);
  if (is("open-reserve")) unlock_and_write(reserve, READ_WRITE);
  if (is("write-constant")) fixed[0] = 'w';
  if (is("new")) unlock_and_write(filled_pages(1, 'n'), PROT_READ | PROT_EXEC);
  return 0;
}
