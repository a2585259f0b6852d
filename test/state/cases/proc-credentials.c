// Root's privileges and root folder are back after a run that gave them up.
//
// inputs: user effective group groups root none
// expect: setuid setresuid setgid setgroups chroot in-place
// routes: yes
#include "case.h"
#include <grp.h>

int main(void) {
  gid_t other = 4321;
  read_word();
  SHOW(getuid());
  SHOW(geteuid());
  SHOW(getgid());
  SHOW(getgroups(0, NULL));
  SHOW(access("/proc/self", F_OK));
  if (is("user")) NEEDS(CALL(setuid, other) == 0);
  if (is("effective")) NEEDS(CALL(setresuid, -1, other, -1) == 0);
  if (is("group")) NEEDS(CALL(setgid, other) == 0);
  if (is("groups")) NEEDS(CALL(setgroups, 3L, ((gid_t[]){1, 2, 3})) == 0);
  if (is("root")) NEEDS(CALL(chroot, ".") == 0);
  return 0;
}
