// A file named after an id that did not come from getpid is not in a later run's way either.
//
// inputs: thread link child
// expect: pid-in-file
// needs: hooks
// settings: main
#include "case.h"

static int make(const char *id) {
  char name[32];
  sprintf(name, "scratch.%s", id);
  return open(name, O_WRONLY | O_CREAT | O_EXCL, 0600) < 0;
}

int main(void) {
  char id[16] = "";
  read_word();
  if (is("thread")) sprintf(id, "%d", gettid());
  if (is("link")) readlink("/proc/self", id, sizeof id - 1);
  if (!is("child")) return make(id);
  pid_t child = fork();
  if (child) return status_of(child) != 0;
  sprintf(id, "%d", getppid());
  _exit(make(id));
}
