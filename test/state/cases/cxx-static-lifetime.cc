// Function-local statics and thread_local objects are built anew and all statics are destroyed each
// run.
//
// inputs: '' ll t lt tlx
// expect: in-place
#include <cstdio>
#include <cstdlib>
#include <string>

struct Noisy {
  std::string name;
  int uses = 0;
  explicit Noisy(const char *text) : name(text) {}
  ~Noisy() { std::printf("%s destroyed after %d uses\n", name.c_str(), uses); }
};

Noisy global("the object at namespace scope");
thread_local Noisy per_thread("the thread-local object");

static Noisy &local() {
  static Noisy object((std::puts("building"), "the function-local object"));
  return object;
}

int main() {
  global.uses++;
  for (int c; (c = std::getchar()) != EOF;) {
    if (c == 'l') local().uses++;
    if (c == 't') per_thread.uses++;
    if (c == 'x') std::exit(0);
  }
  return 0;
}
