// Containers filled by static constructors have their first contents on every run.
//
// inputs: grow erase clear
// expect: in-place
// flags: -std=c++17
#include <cstdio>
#include <map>
#include <string>
#include <vector>

std::vector<int> numbers{1, 2, 3};
std::map<std::string, std::string> names{{"a", "a value too long to be stored inline"},
                                         {"b", "short"}};

int main() {
  int c = std::getchar();
  std::printf("%zu of %zu\n", numbers.size(), numbers.capacity());
  for (auto &[key, value] : names) std::printf("%s=%s\n", key.c_str(), value.c_str());
  if (c == 'g') numbers.resize(5000), names["b"] += std::string(100, 'x');
  if (c == 'e') names.erase("a");
  if (c == 'c') numbers = {}, names.clear();
  return 0;
}
