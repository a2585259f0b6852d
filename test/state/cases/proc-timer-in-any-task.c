// A signal whose handler does not restart calls fails none that cannot block: not in a thread, not
// in a child, and not in a run that has already lost its process.
//
// inputs: thread child fork option lost
// expect: in-place in-place in-place in-place setpriority
// compare: outcome stdout
// needs: hooks
// rounds: 1
// settings: auto
#include "case.h"

static void tick(int number) {}

static int fails(void) {
  if (is("lost") && (mkdir(".", 0) == 0 || errno != EEXIST || utimes(".", NULL) < 0)) return 1;
  if (is("option")) return prctl(PR_GET_NAME, (char[16]){0}) < 0;
  if (!is("fork"))
    return chdir(".") < 0 || mmap(NULL, PAGE, READ_WRITE, PRIVATE, -1, 0) == MAP_FAILED;
  pid_t child = fork();
  if (child == 0) _exit(0);
  while (child > 0 && waitpid(child, NULL, 0) < 0) continue;
  return child < 0;
}

static void *work(void *alarms) {
  int failures = 0;
  pthread_sigmask(SIG_UNBLOCK, alarms, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  for (int i = 0; i < (is("fork") ? 10 : 300); i++) failures += fails();
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  SHOW(failures);
  return NULL;
}

int main(void) {
  sigset_t alarms = {{1 << (SIGALRM - 1)}};
  pthread_t thread;
  read_word();
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL);
  sigprocmask(SIG_BLOCK, &alarms, NULL);
  if (is("lost")) setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0));
  pid_t child = is("child") ? fork() : 0;
  if (child) return status_of(child);
  if (!is("thread")) return work(&alarms) != NULL;
  return pthread_create(&thread, NULL, work, &alarms) || pthread_join(thread, NULL);
}
