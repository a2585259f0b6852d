// The folder, mask, limits and descriptors that start-up chose hold in each run, also after a
// crash.
//
// inputs: change crash none
// outcomes: 'exit 0' 'signal SIGABRT' 'exit 0'
// expect: in-place crash in-place
// expect if limit: setrlimit|in-place crash setrlimit|in-place
// expect if close: close_range crash close_range
// variants: folder mask limit close redirect
#include "case.h"

int main(void) {
  struct rlimit files;
  word = getenv("VARIANT");
  if (is("folder")) chdir("/dev");
  if (is("mask")) umask(0123);
  if (is("limit")) setrlimit(RLIMIT_NOFILE, &(struct rlimit){20, 20});
  if (is("close")) close(2), closefrom(3);
  if (is("redirect")) dup2(1, 2);
  int c = getchar(), d = getchar();
  getrlimit(RLIMIT_NOFILE, &files);
  SHOW(access("null", F_OK));
  SHOW(process_status("Umask:"));
  SHOW(files.rlim_cur);
  SHOW(write(2, "error\n", 6));
  SHOW(dup(1));
  if (c == 'c' && d == 'r') abort();
  if (c == 'c') chdir("/"), umask(0), close(2);
  return 0;
}
