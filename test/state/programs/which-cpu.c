// Ends with 0 if the CPU that the kernel keeps in libc's rseq area is the one that it runs on.
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
  unsigned cpu = -1;
  getchar();
  syscall(SYS_getcpu, &cpu, NULL, NULL);
  return sched_getcpu() != cpu;
}
