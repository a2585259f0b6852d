// A set-uid program that a run starts gets its user, although the watch would forbid that.
//
// expect: forked
// compare: outcome stdout
// settings: auto
#include <linux/capability.h>

#include "case.h"

// With this capability the watch needs no no_new_privs.
BEFORE_MAIN {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct sets[2];
  syscall(SYS_capget, &header, sets);
  sets[0].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
  syscall(SYS_capset, &header, sets);
  system("cp /usr/bin/id . && chown 65534 id 2>/dev/null && chmod u+s id");
}

int main(void) {
  struct stat file;
  read_word();
  NEEDS(stat("id", &file) == 0 && file.st_mode & S_ISUID);
  pid_t child = fork();
  if (!child) _exit(execl("./id", "id", "-u", NULL));
  SHOW(status_of(child));
}
