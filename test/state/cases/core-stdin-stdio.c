// Buffered, pushed-back and end-of-file state of stdin does not reach the next input.
//
// inputs: 's 12 34 56' 'f whole input' 'u rest' ''
// expect: in-place
#include <stdio.h>

int main(void) {
  char text[64] = "";
  int number = 0;
  printf("end %d, offset %ld\n", feof(stdin), ftell(stdin));
  int c = getchar();
  if (c == 's') scanf("%d", &number);
  if (c == 'f') fread(text, 1, sizeof text - 1, stdin);
  if (c == 'u') ungetc('!', stdin);
  printf("%d %d '%s'\n", c, number, text);
  return 0;
}
