/* Prints each message in hex. Every other one is fetched by the second file, other-unit.c. */
#include <closurex.h>

int next_from_other_unit(const uint8_t **data, size_t *size);

CLOSUREX_KEEP static int turn;

int main(int argc, char **argv) {
  const uint8_t *data;
  size_t size;
  size_t i;
  closurex_snapshot();
  for (turn = 0; (turn % 2 ? next_from_other_unit : closurex_next_message)(&data, &size); turn++) {
    printf("[");
    for (i = 0; i < size; i++) printf("%02x", data[i]);
    printf("]\n");
  }
  if (closurex_next_message(&data, &size)) abort();
  closurex_end_run(argc > 1 ? atoi(argv[1]) : 0);
}
