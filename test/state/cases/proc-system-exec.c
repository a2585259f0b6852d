// system() and popen() work on every run, and execv ends the run with the new program's result.
//
// inputs: system popen exec missing
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'exit 9'
// expect: in-place in-place|child-alive execve execve
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int runs;

int main(void) {
  char line[32], *words[] = {"echo", "replaced", NULL};
  int c = getchar();
  printf("run %d\n", runs++);
  fflush(stdout);
  if (c == 's') printf("status %d\n", WEXITSTATUS(system("echo shell; exit 3")));
  if (c == 'p') {
    FILE *pipe = popen("echo piped", "r");
    printf("%d %s", fileno(pipe), fgets(line, sizeof line, pipe));
  }
  if (c == 'e') execv("/bin/echo", words);
  if (c == 'm' && execv("./missing", words)) return 9;
  return 0;
}
