// The locale and the time zone chosen by one run are not those of the next.
//
// inputs: locale zone none
// expect: in-place
// env: TZ=UTC0
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void report(void) {
  time_t fixed = 86400;
  struct tm *parts = localtime(&fixed);
  printf("%s %d, %s %d\n", setlocale(LC_ALL, NULL), mblen("\xc3\xa9", 2), tzname[0],
         parts->tm_hour);
}

int main(void) {
  int c = getchar();
  report();
  if (c == 'l') setlocale(LC_ALL, "C.UTF-8");
  if (c == 'z') setenv("TZ", "XYZ-5", 1), tzset();
  report();
  return 0;
}
