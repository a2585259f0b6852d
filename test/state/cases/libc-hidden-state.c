// The state that strtok, rand, hsearch and errno keep inside libc starts over.
//
// inputs: a seed
// expect: in-place
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char words[] = "one two three";

__attribute__((constructor)) static void set_up(void) { strtok(words, " "); }

int main(void) {
  printf("old errno %d\n", errno == EDOM);
  printf("token %s\n", strtok(NULL, " ") ?: "none");
  printf("rand %d\n", rand());
  printf("new table %d\n", hcreate(16));
  ENTRY entry = {"key", "value"};
  printf("found %d\n", hsearch(entry, FIND) != NULL);
  hsearch(entry, ENTER);
  if (getchar() == 's') srand(99);
  errno = EDOM;
  return 0;
}
