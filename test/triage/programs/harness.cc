// A libFuzzer harness in C++ that throws from below the standard library's frames.
#include <cstddef>
#include <cstdint>
#include <vector>

namespace parser {
__attribute__((noinline)) int field(const std::vector<int> &fields, size_t index) {
  return fields.at(index);
}
} // namespace parser

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static volatile int sink;
  if (size > 1 && data[0] == '!') sink = parser::field({1, 2}, size);
  return 0;
}
