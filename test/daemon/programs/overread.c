/* Reads one byte past the second message. */
#include <closurex.h>

int main(void) {
  const uint8_t *data;
  size_t size;
  closurex_snapshot();
  for (int count = 1; closurex_next_message(&data, &size); count++)
    if (count == 2) printf("%d\n", data[size]);
  return 0;
}
