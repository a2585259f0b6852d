// What a signal handler writes is restored, whichever call it has interrupted.
//
// inputs: a
// expect: in-place
// rounds: 200
#include "case.h"

enum { PAGES = 256 };

static volatile char marks[PAGES][PAGE], fired;
static int chosen;

static void on_alarm(int number) { marks[chosen][0] = fired = 1; }

UNCOUNTED static void uncounted_map_until_fired(int file) {
  while (!fired) munmap(mmap(NULL, 16 * PAGE, PROT_READ, MAP_PRIVATE, file, 0), 16 * PAGE);
}

int main(void) {
  int stale = 0;
  read_word();
  int file = open("/proc/self/exe", O_RDONLY);
  MUST(file >= 0);
  for (int i = 0; i < PAGES; i++) stale += marks[i][0];
  SHOW(stale);
  chosen = cpu_ticks() / 64 % PAGES;
  signal(SIGALRM, on_alarm);
  ualarm(100 + chosen, 0);
  uncounted_map_until_fired(file);
  return 0;
}
