// cin starts good and empty and cout has its default format, with or without stdio synchronisation.
//
// inputs: 'h 255 17' 'u 12 34' 'f text' ''
// expect: in-place
#include <iomanip>
#include <iostream>

int main() {
  bool good = std::cin.good();
  int c = std::cin.get(), number = -1;
  if (c == 'u') std::ios::sync_with_stdio(false);
  std::cin >> number;
  std::cout << good << ' ' << number << ' ' << 3.14159 << '\n';
  if (c == 'h')
    std::cout << std::hex << std::boolalpha << std::setprecision(2), std::cin >> std::hex;
  if (c == 'f') std::cout.setstate(std::ios::failbit);
  return 0;
}
