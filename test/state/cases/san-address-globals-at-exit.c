// The guards of global variables stand until ASan's own destructor, and none is left after it.
//
// inputs: plain poison overflow
// outcomes: 'exit 0' 'exit 0' 'signal SIGABRT'
// expect: in-place in-place crash
// flags: -fsanitize=address -fsanitize-address-use-odr-indicator -rdynamic -ldl
// settings: auto auto-checked
#include "case.h"
#include <dlfcn.h>
#include <sanitizer/asan_interface.h>

char tiny[1], odd[45], page[1500], vast[1 << 20];

static void show_guards(void) {
  char *starts[] = {tiny, odd, page, vast, "a constant"};
  size_t sizes[] = {sizeof tiny, sizeof odd, sizeof page, sizeof vast, sizeof "a constant"};
  for (int i = 0; i < 5; i++) {
    int poisoned = 0;
    for (char *at = starts[i]; at < starts[i] + sizes[i] + 16; at += sizes[i] / PAGE + 1)
      poisoned += __asan_address_is_poisoned(at);
    SHOW(poisoned);
  }
  SHOW(*(char *)dlsym(RTLD_DEFAULT, "__odr_asan_gen_tiny"));
}

__attribute__((destructor(101))) static void before_asans(void) {
  show_guards();
  ((volatile char *)odd)[sizeof odd - !is("overflow")] = 1;
}

__attribute__((destructor(0))) static void after_asans(void) {
  show_guards();
  MUST(!__asan_address_is_poisoned(odd + sizeof odd));
}

int main(void) {
  read_word();
  if (is("poison")) ASAN_POISON_MEMORY_REGION(page, 800), ASAN_POISON_MEMORY_REGION(vast, 800);
  return 0;
}
