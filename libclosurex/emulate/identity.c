/* See identity.h. */
#include "libclosurex/emulate/identity.h"

bool cx_keeps_identity(const struct cx_call *call) {
  static const struct {
    short number, count;
    bool is_group;
  } forms[] = {{SYS_setuid, 1, false}, {SYS_setreuid, 2, false}, {SYS_setresuid, 3, false},
               {SYS_setgid, 1, true},  {SYS_setregid, 2, true},  {SYS_setresgid, 3, true}};
  for (size_t i = 0; i < CX_COUNT(forms); i++) {
    uint32_t ids[3] = {0, 1, 2};
    if (forms[i].number != call->number) continue;
    cx_syscall(forms[i].is_group ? SYS_getresgid : SYS_getresuid, (long)ids, (long)(ids + 1),
               (long)(ids + 2), 0, 0, 0);
    long for_files = cx_syscall(forms[i].is_group ? SYS_setfsgid : SYS_setfsuid, -1, 0, 0, 0, 0, 0);
    bool keeps = ids[0] == ids[1] && ids[0] == ids[2] && ids[0] == for_files;
    for (int at = 0; at < forms[i].count; at++)
      keeps &= (uint32_t)call->arg[at] == ids[0] || (uint32_t)call->arg[at] == UINT32_MAX;
    return keeps;
  }
  return false;
}
