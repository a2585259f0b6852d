/* Sums its input in a parallel region. OpenMP keeps its workers until the program exits. */
#include <stdio.h>
#include <unistd.h>

int main(void) {
  unsigned char text[64] = "";
  long sum = 0;
  if (read(STDIN_FILENO, text, sizeof text) < 0) return 1;
#pragma omp parallel for reduction(+ : sum)
  for (size_t i = 0; i < sizeof text; i++) sum += text[i] * i;
  printf("%ld\n", sum);
  return 0;
}
