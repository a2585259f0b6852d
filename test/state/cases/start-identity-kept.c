// Any form of the process's identity that start-up learns is that of the process that runs.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// variants: thread parent link file clock
#include "case.h"

static long identity(int file) {
  char text[32] = "";
  clockid_t clock;
  if (is("thread")) return gettid();
  if (is("parent")) return getppid();
  if (is("clock")) return pthread_getcpuclockid(pthread_self(), &clock), clock;
  if (is("link")) readlink("/proc/self", text, sizeof text - 1);
  if (is("file")) pread(file, text, sizeof text - 1, 0);
  return atol(text);
}

int main(void) {
  word = getenv("VARIANT");
  long first = identity(is("file") ? open("/proc/self/stat", O_RDONLY) : -1);
  if (getchar() == 'c') abort();
  SHOW(first && first == identity(open("/proc/self/stat", O_RDONLY)));
  return 0;
}
