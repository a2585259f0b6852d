// A file in /proc/self that a harness opened before __AFL_LOOP describes the run's own process.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// settings: auto
// variants: mem stat folder
#include "case.h"

static volatile char value;

int main(void) {
  char kind = *getenv("VARIANT"), text[32] = "";
  int fd = open(kind == 'm'   ? "/proc/self/mem"
                : kind == 's' ? "/proc/self/stat"
                              : "/proc/self",
                O_RDONLY);
  while (__AFL_LOOP(1000)) {
    read_word();
    value = *word;
    MUST(pread(kind == 'f' ? openat(fd, "stat", O_RDONLY) : fd, text,
               kind == 'm' ? 1 : sizeof text - 1, kind == 'm' ? (off_t)&value : 0) > 0);
    SHOW(kind == 'm' ? *text == value : atoi(text) == getpid());
    if (is("crash")) abort();
  }
  return 0;
}
