// Has a habit, which its argument names: either before its deferred start, or in a run whose input
// is a capital letter. Crashes on the input `a`, and otherwise ends with the letter as its status.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

enum { NOBODY = 65534, POLLS = 2000 };

static const char *habit;
static volatile int runs;

static int is(const char *name) { return strcmp(habit, name) == 0; }

static void poll_cpu_time(void) {
  if (is("getrusage")) getrusage(RUSAGE_SELF, &(struct rusage){0});
  if (is("times")) times(&(struct tms){0});
  if (is("clock")) clock();
}

// Starts a daemon. Once the file `go` exists it makes watched calls, and says how they went.
static void start_daemon(void) {
  if (fork() == 0) {
    setsid();
    mkdir("ready", 0700);
    while (access("go", F_OK)) usleep(1000);
    int worked = setpriority(PRIO_PROCESS, 0, 19) == 0 && mkdir("made", 0700) == 0;
    dprintf(1, "worked: %d\n", worked);
    _exit(0);
  }
  while (access("ready", F_OK)) usleep(1000);
}

int main(int argc, char **argv) {
  char letter = 0;
  habit = argv[1];
  if (is("setuid") && setuid(NOBODY)) return 1;
  if (is("chroot") && chroot(".")) return 1;
  if (is("nofile") && setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64})) return 1;
#ifdef DEFERRED
  __AFL_INIT();
#endif
  if (read(0, &letter, 1) != 1 || runs++) return 2;
  switch (letter) {
  case 'a': abort();
  case 'D': start_daemon(); break;
  case 'M': *(volatile char *)malloc(atol(habit) << 20) = 1; break;
  case 'P':
    for (int i = 0; i < POLLS; i++) poll_cpu_time();
    break;
  case 'S': kill(is("parent") ? getppid() : is("group") ? 0 : getpid(), SIGSTOP); break;
  }
  return letter;
}
