// Exit system calls made without libc's exit functions end the run with their status.
//
// inputs: group thread zero return
// outcomes: 'exit 6' 'exit 8' 'exit 0' 'exit 0'
// expect: exit exit exit in-place
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int runs;

int main(void) {
  int c = getchar();
  dprintf(1, "run %d\n", runs++);
  puts("buffered");
  if (c == 'g') syscall(SYS_exit_group, 6);
  if (c == 't') syscall(SYS_exit, 8);
  if (c == 'z') syscall(SYS_exit_group, 0);
  return 0;
}
