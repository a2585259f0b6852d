/* Has no branch that depends on what a message holds. */
#include <closurex.h>

int main(void) {
  const uint8_t *data;
  size_t size;
  closurex_snapshot();
  while (closurex_next_message(&data, &size)) puts("message");
  return 0;
}
