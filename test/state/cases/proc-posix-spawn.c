// posix_spawn works on every run, and what its child does to itself is not taken for the run's.
//
// inputs: found missing
// expect: in-place
#include "case.h"
#include <spawn.h>

int main(void) {
  pid_t child;
  posix_spawn_file_actions_t actions;
  char *arguments[] = {"sh", "-c", "umask 077; trap '' INT; echo child; exit 3", NULL};
  read_word();
  SHOW(is_open(0));
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addclose(&actions, 0);
  posix_spawn_file_actions_addchdir_np(&actions, "/");
  int error =
      posix_spawn(&child, is("found") ? "/bin/sh" : "/missing", &actions, NULL, arguments, environ);
  SHOW(error ? -error : status_of(child));
  return 0;
}
