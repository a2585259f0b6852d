// Variables that a run sets, replaces or removes are as before in the next run.
//
// inputs: set put unset clear
// expect: in-place
// env: CASE_OLD=original
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int c = getchar();
  printf("%s %s\n", getenv("CASE_OLD") ?: "unset", getenv("CASE_NEW") ?: "unset");
  if (c == 's') setenv("CASE_OLD", "replaced", 1), setenv("CASE_NEW", "added", 1);
  if (c == 'p') putenv("CASE_NEW=put");
  if (c == 'u') unsetenv("CASE_OLD");
  if (c == 'c') clearenv();
  return 0;
}
