// An afl-fuzz mutator that hands out the lines of the file $SCRIPT in order, so that a campaign
// tries known inputs. It repeats the last until the file $UNTIL exists, then stops afl-fuzz.

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *afl_custom_init(void *afl, unsigned seed) { return fopen(getenv("SCRIPT"), "r"); }

void afl_custom_deinit(void *script) { fclose(script); }

uint32_t afl_custom_fuzz_count(void *script, const uint8_t *data, size_t size) { return 1000; }

size_t afl_custom_fuzz(void *script, uint8_t *data, size_t size, uint8_t **out, uint8_t *other,
                       size_t other_size, size_t max_size) {
  static char line[1 << 16] = "seed";
  if (!fgets(line, sizeof line, script)) {
    if (access(getenv("UNTIL"), F_OK) == 0) raise(SIGINT);
    usleep(10000);
  }
  *out = (uint8_t *)line;
  return strcspn(line, "\n");
}
