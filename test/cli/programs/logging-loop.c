// A persistent harness that opens a log before its loop, and writes another file in it.
#include <stdio.h>

int main(void) {
  FILE *log = fopen("set-up", "w");
  while (__AFL_LOOP(1000)) {
    int first = getchar();
    FILE *out = fopen("out", "w");
    fputc(first, out), fclose(out);
    if (first == 'l') fputs("logged\n", log), fflush(log);
  }
}
