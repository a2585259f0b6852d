// main gets unmodified argv and envp vectors and strings on every run.
//
// inputs: a b
// expect: in-place
// args: key=value second
// env: CASE_COLOUR=green
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv, char **envp) {
  int c = getchar();
  printf("%d %s %s %d %d\n", argc, argv[1], argv[2], argv[argc] == NULL, envp == environ);
  for (char **entry = envp; *entry; entry++) {
    if (strncmp(*entry, "CASE_COLOUR=", 12)) continue;
    puts(*entry);
    (*entry)[12] = c;
    break;
  }
  argv[1][3] = '\0';
  argv[2] = "replaced";
  return 0;
}
