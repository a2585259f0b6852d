// A descriptor that the run has opened can be found under the run's own number in /proc.
//
// expect: in-place
// args: @@
// rounds: 20
#include "case.h"

int main(int count, char **arguments) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), open(arguments[1], O_RDONLY));
  return access(path, R_OK) != 0;
}
