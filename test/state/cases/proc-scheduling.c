// Priority, scheduling policy, CPU affinity and personality are back in the next run.
//
// inputs: nice policy affinity io personality same-attr attr
// expect: setpriority sched_setscheduler in-place ioprio_set personality in-place sched_setattr
// routes: yes
#include "case.h"
#include <sched.h>
#include <sys/personality.h>
#include <sys/utsname.h>

enum { IOPRIO_PROCESS = 1, IOPRIO_LOWEST = 2 << 13 | 7 };

int main(void) {
  cpu_set_t cpus;
  struct utsname system;
  read_word();
  MUST(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
  SHOW(CPU_COUNT(&cpus));
  SHOW(getpriority(PRIO_PROCESS, 0));
  SHOW(sched_getscheduler(0));
  SHOW(KERNEL(ioprio_get, IOPRIO_PROCESS, 0));
  SHOW(uname(&system) == 0 && strncmp(system.release, "2.6", 3) == 0);
  CPU_ZERO(&cpus);
  CPU_SET(sched_getcpu(), &cpus);
  if (is("nice")) MUST(CALL(setpriority, PRIO_PROCESS, 0, 19) == 0);
  if (is("policy")) SHOW(CALL(sched_setscheduler, 0, SCHED_BATCH, &(struct sched_param){0}));
  if (is("affinity")) MUST(CALL(sched_setaffinity, 0, sizeof cpus, &cpus) == 0);
  if (is("io")) SHOW(KERNEL(ioprio_set, IOPRIO_PROCESS, 0, IOPRIO_LOWEST));
  if (is("personality")) SHOW(CALL(personality, UNAME26));
  unsigned attr[14] = {0}; // size, policy, ...
  MUST(KERNEL(sched_getattr, 0, attr, sizeof attr, 0) == 0);
  if (is("attr")) attr[1] = SCHED_BATCH;
  if (is("attr") || is("same-attr")) SHOW(KERNEL(sched_setattr, 0, attr, 0));
  return 0;
}
