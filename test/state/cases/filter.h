// Seccomp filters for the cases that sandbox themselves.
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "case.h"

// Installs a filter that answers `listed` to the calls in `numbers`, up to -1, and else `others`.
static void install_filter(const int *numbers, unsigned listed, unsigned others) {
  struct sock_filter code[32] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)}, *next = code + 1;
  for (; *numbers >= 0; numbers++) {
    *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *numbers, 0, 1);
    *next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
  }
  *next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
  struct sock_fprog program = {next - code, code};
  MUST(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
  if (route == 'l') MUST(prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program) == 0);
  if (route != 'l') MUST(KERNEL(seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
}

// Kills the process for any call that a minimal program does not make.
static void allow_only_basics(void) {
  static const int basics[] = {SYS_read,  SYS_write,      SYS_exit_group, SYS_brk, SYS_getrandom,
                               SYS_lseek, SYS_newfstatat, SYS_fstat,      -1};
  install_filter(basics, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}
