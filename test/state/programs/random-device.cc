// Prints a seed that start-up took from std::random_device, which asks the CPU where it can.
#include <cstdio>
#include <random>

int main() {
  unsigned seed = std::random_device()();
  std::getchar();
  std::printf("%u\n", seed);
}
