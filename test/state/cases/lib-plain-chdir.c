// A change of directory made by a library built without the wrapper is undone.
//
// inputs: move stay
// expect: in-place
// library: plain
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef LIBRARY
void enter_workspace(void) {
  mkdir("workspace", 0700);
  chdir("workspace");
}
#else
void enter_workspace(void);

int main(void) {
  printf("beside the library %d\n", access("libcase.so", F_OK) == 0);
  if (getchar() == 'm') enter_workspace();
  return 0;
}
#endif
