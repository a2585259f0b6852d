// A C++ program with a constructor, new, and an exception.

#include <cstdio>
#include <stdexcept>
#include <string>

static std::string seen = "start";

int main() try {
  seen += *new char(std::getchar());
  if (seen.back() == '!') throw std::runtime_error("thrown");
  std::puts(seen.c_str());
} catch (const std::exception &error) {
  std::puts(error.what());
}
