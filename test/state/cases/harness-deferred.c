// With __AFL_INIT in mid-main, set-up happens once and locals, heap and globals return to that
// point.
//
// inputs: a bb exit
// outcomes: 'exit 0' 'exit 0' 'exit 2'
// expect: in-place
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int set_ups;

int main(int argc, char **argv) {
  volatile int counter = 10;
  char name[16], *table = strdup("table");
  long scalar = argc * 100;
  snprintf(name, sizeof name, "local%d", ++set_ups);
  puts("set up");
  fflush(stdout);

  __AFL_INIT();

  printf("%d %s %s %ld %d\n", counter, name, table, scalar, set_ups++);
  for (int c; (c = getchar()) != EOF; counter++) {
    name[0] = table[0] = c;
    scalar += c;
    if (c == 'x') exit(2);
  }
  printf("%ld\n", scalar);
  free(table);
  return 0;
}
