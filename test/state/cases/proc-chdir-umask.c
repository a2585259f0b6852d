// The working directory and the file creation mask are as they were before main.
//
// inputs: chdir umask none
// expect: in-place
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((constructor)) static void set_up(void) {
  umask(022);
  mkdir("inner", 0700);
}

int main(void) {
  int c = getchar();
  printf("at the top %d\n", access("inner", F_OK) == 0);
  printf("mask %03o\n", umask(c == 'u' ? 077 : 022));
  if (c == 'c') chdir("inner");
  return 0;
}
