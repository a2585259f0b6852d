// Works hard on each message, so that a snapshot after a common prefix pays.
#include <closurex.h>
#include <stdio.h>

int main(void) {
  const uint8_t *data;
  size_t size;
  volatile unsigned digest = 0;
  closurex_snapshot();
  while (closurex_next_message(&data, &size))
    for (size_t i = 0; i < 20000 * size; i++) digest = digest * 31 + data[i % size];
  printf("%u\n", digest);
}
