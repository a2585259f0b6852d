// Counts the letter a in its input. An input that starts with x exits early, and with ! crashes.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern int calls;
int count(const char *text);

int main(void) {
  char text[64] = "";
  if (read(0, text, sizeof text - 1) < 0) return 1;
  if (text[0] == '!') abort();
  if (text[0] == 'x') _exit(3);
  if (strcmp(text, "open sesame") == 0) puts("welcome");
  int found = count(text);
  printf("call %d: %d\n", calls, found);
  exit(0);
}
