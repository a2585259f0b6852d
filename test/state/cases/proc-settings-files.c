// What a run sets by writing to its files in /proc is back in the next.
//
// inputs: comm oom_score_adj none
// expect: openat openat in-place
// routes: yes
// rounds: 2
#include "case.h"

static void visit(const char *name, const char *value) {
  char path[64], text[32] = "";
  snprintf(path, sizeof path, "/proc/self/%s", name);
  int fd = CALL(openat, AT_FDCWD, path, is(name) ? O_RDWR : O_RDONLY);
  MUST(read(fd, text, sizeof text - 1) > 0);
  printf("%s %s", name, text);
  if (is(name)) MUST(write(fd, value, strlen(value)) > 0);
}

int main(void) {
  read_word();
  visit("comm", "renamed");
  visit("oom_score_adj", "777");
  return 0;
}
