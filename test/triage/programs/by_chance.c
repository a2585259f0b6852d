// Crashes only if its input holds the bytes that the clock and /dev/urandom give. "?" prints them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int main(void) {
  char input[64] = "", secret[64];
  unsigned long chance = 0;
  FILE *source = fopen("/dev/urandom", "r");
  if (!source || !fread(&chance, sizeof chance, 1, source) || !fgets(input, sizeof input, stdin))
    return 0;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  snprintf(secret, sizeof secret, "%lx %ld.%ld", chance, now.tv_sec, now.tv_nsec);
  if (input[0] == '?') fputs(secret, stdout);
  if (input[0] == '!' && strcmp(input + 1, secret) == 0) abort();
  return 0;
}
