// ru_maxrss is the run's peak: it rises with what the run touches, and stays after that is freed.
//
// inputs: unmap shrink discard
// expect: in-place
#include "case.h"

enum { PAGES = 2048, SLACK_KB = 1024 }; // the kernel counts resident pages in batches

static long peak(void) {
  struct rusage usage;
  MUST(getrusage(RUSAGE_SELF, &usage) == 0);
  return usage.ru_maxrss;
}

int main(void) {
  read_word();
  long before = peak();
  char *block = filled_pages(PAGES, 1);
  long full = peak();
  if (is("unmap")) munmap(block, PAGES * PAGE);
  if (is("shrink")) mremap(block, PAGES * PAGE, PAGE, 0);
  if (is("discard")) madvise(block, PAGES * PAGE, MADV_DONTNEED);
  SHOW(full > before + PAGES * 4 / 2);
  SHOW(peak() >= full - SLACK_KB);
  return 0;
}
