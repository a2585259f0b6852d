// A harness written for AFL++. -DDEFERRED, -DLOOP=count and -DSHARED_INPUT choose its kind.
// With -DUNMARKED it calls the runtime without the macros, so only the environment announces it.

#include "probe.h"

#ifdef UNMARKED
void __afl_manual_init(void);
int __afl_persistent_loop(unsigned count);
#undef __AFL_INIT
#undef __AFL_LOOP
#define __AFL_INIT __afl_manual_init
#define __AFL_LOOP __afl_persistent_loop
#endif

#ifdef SHARED_INPUT
__AFL_FUZZ_INIT();
#endif

int main(int argc, char **argv) {
  note("set-up", "", 0);
#ifdef DEFERRED
  __AFL_INIT();
#endif
#ifdef SHARED_INPUT
  uint8_t *data = __AFL_FUZZ_TESTCASE_BUF;
#else
  static uint8_t data[4096];
#endif

#ifdef LOOP
  while (__AFL_LOOP(LOOP))
#endif
  {
#ifdef SHARED_INPUT
    probe(data, __AFL_FUZZ_TESTCASE_LEN);
#else
    probe(data, read(argc > 1 ? open(argv[1], O_RDONLY) : STDIN_FILENO, data, sizeof data));
#endif
  }
  return 0;
}
