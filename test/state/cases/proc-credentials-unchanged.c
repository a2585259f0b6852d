// Giving up privileges that the program does not have changes nothing, and costs no process.
//
// inputs: user group real saved file-system
// expect: in-place
// routes: yes
// rounds: 2
#include "case.h"
#include <sys/fsuid.h>

int main(void) {
  uid_t user = getuid();
  read_word();
  if (is("user")) SHOW(CALL(setuid, user));
  if (is("group")) SHOW(CALL(setgid, getgid()));
  if (is("real")) SHOW(CALL(setreuid, user, -1));
  if (is("saved")) SHOW(CALL(setresuid, user, user, user));
  if (is("file-system")) SHOW(CALL(setfsuid, user) == user);
  return 0;
}
