// Keeps its process id from before it reads its input, so its runs must stay in that process.
#include <stdio.h>
#include <unistd.h>

static volatile pid_t self;

int main(void) {
  self = getpid();
  return getchar() == self;
}
