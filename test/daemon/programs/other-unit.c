/* A second file that includes the header, and does not call closurex_snapshot. */
#include <closurex.h>

int next_from_other_unit(const uint8_t **data, size_t *size) {
  return closurex_next_message(data, size);
}
