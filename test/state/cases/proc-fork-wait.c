// The target's own child really ends when it exits, returns from main or crashes.
//
// inputs: exit return abort
// expect: in-place
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int runs;

int main(void) {
  char c = 0;
  int status;
  read(0, &c, 1);
  printf("run %d\n", runs++);
  fflush(stdout);
  if (fork() == 0) {
    printf("child %d\n", runs++);
    if (c == 'e') exit(3);
    if (c == 'a') abort();
    return 4;
  }
  wait(&status);
  printf("parent %d, child's status %d, signal %d\n", runs, WEXITSTATUS(status), WTERMSIG(status));
  return 0;
}
