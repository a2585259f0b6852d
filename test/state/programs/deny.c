// Runs a command with some system calls made to fail, as an old kernel or a container would.
//
//   deny ERRNO RULE... -- COMMAND...
//
// A rule is a call's name, or NAME:INDEX=VALUE to fail it only with that (32-bit) argument.
// NAME:INDEX>VALUE fails it with any greater one.
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int add_rule(scmp_filter_ctx filter, int error, const char *rule) {
  char name[64] = "", relation;
  unsigned index;
  long value;
  int fields = sscanf(rule, "%63[^:]:%u%c%li", name, &index, &relation, &value);
  int number = seccomp_syscall_resolve_name(name);
  if (fields == 1) return seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), number, 0);
  if (fields != 4) return -1;
  if (relation == '>')
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), number, 1,
                            SCMP_CMP(index, SCMP_CMP_GT, value));
  return seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), number, 1,
                          SCMP_CMP(index, SCMP_CMP_MASKED_EQ, 0xffffffff, value));
}

static int fail(const char *what) {
  fprintf(stderr, "deny: failed at %s\n", what);
  return 125;
}

int main(int argc, char **argv) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
  int at = 2;
  for (; at < argc && strcmp(argv[at], "--"); at++)
    if (add_rule(filter, atoi(argv[1]), argv[at])) return fail(argv[at]);
  if (at + 1 >= argc) return fail("the command line");
  if (seccomp_load(filter)) return fail("loading the filter");
  execvp(argv[at + 1], argv + at + 1);
  return fail(argv[at + 1]);
}
