// Runs a command under a seccomp filter whose listener another process holds.
#include <seccomp.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  if (argc < 2 || seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(acct), 0) ||
      seccomp_load(filter))
    return 125;
  if (fork() == 0) {
    execvp(argv[1], argv + 1); // which closes this copy of the listener
    return 125;
  }
  int status = 0;
  wait(&status);
  return WEXITSTATUS(status);
}
