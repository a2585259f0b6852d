// An uncaught exception aborts, and exit() while handling or unwinding leaves no exception active.
//
// inputs: caught exit destructor uncaught
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'signal SIGABRT'
// expect: in-place in-place in-place crash
// flags: -std=c++17
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

struct Leaver {
  bool leave;
  ~Leaver() {
    if (leave) std::exit(0);
  }
};

int main() {
  int c = std::getchar();
  std::printf("handling %d, unwinding %d\n", !!std::current_exception(),
              std::uncaught_exceptions());
  try {
    Leaver leaver{c == 'd'};
    throw std::runtime_error("bad input");
  } catch (const std::exception &error) {
    std::puts(error.what());
    if (c == 'e') std::exit(0);
    if (c == 'u') throw;
  }
  return 0;
}
