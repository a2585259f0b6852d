// Objects leaked with any form of new do not pile up, and one made before main can be deleted each
// run.
//
// expect: in-place
// flags: -std=c++17
// rounds: 300
#include <cstdio>
#include <fstream>
#include <new>
#include <string>

struct alignas(256) Page {
  char bytes[100000] = {1};
};

std::string *early = new std::string(40, 'e');
void *volatile last;

int main() {
  long size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  std::printf("under 64 MB resident: %d, %s\n", resident < 16000, early->c_str());
  delete early;
  last = new Page;
  last = new (std::nothrow) Page[3];
  last = new (operator new(sizeof(std::string))) std::string(400000, 'x');
  return 0;
}
