// Fails an assertion whose text is markup, on one input that fuzzing does not find by chance.
#include <assert.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  char input[16] = "";
  fgets(input, sizeof input, stdin);
  assert(strcmp(input, "crash now") != 0 && "</p><script>alert(1)</script>");
}
