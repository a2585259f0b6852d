/* Users, groups and capabilities. They cannot be put back, but programs often set them to what they
 * are already, so a call is judged by what it has changed. */
#include <linux/capability.h>

#include "libclosurex/core/state.h"

enum { MOST_GROUPS = 64 };

struct cx_credentials {
  uid_t users[4], groups[4];
  long group_count;
  gid_t more_groups[MOST_GROUPS];
  struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
};

static bool read_all(struct cx_credentials *all) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  cx_zero(all, sizeof *all);
  all->users[3] = cx_sys(setfsuid, -1);
  all->groups[3] = cx_sys(setfsgid, -1);
  all->group_count = cx_sys(getgroups, MOST_GROUPS, all->more_groups);
  return all->group_count >= 0 && cx_sys(capget, &header, all->capabilities) == 0 &&
         cx_sys(getresuid, all->users, all->users + 1, all->users + 2) == 0 &&
         cx_sys(getresgid, all->groups, all->groups + 1, all->groups + 2) == 0;
}

static struct cx_outcome save(void) {
  if (CX_CREATE(credentials)) read_all(cx_state()->credentials);
  return cx_need_memory(cx_state()->credentials);
}

/* A change that was taken back has still reset the dumpable flag and the death signal. Each thread
 * has credentials of its own, and only the main one's are read. */
static struct cx_verdict on_call(const struct cx_call *call) {
  cx_notes()->credentials_call = (int)call->number;
  cx_note(CX_NOTE_PRCTL);
  if (call->caller != CX_MAIN_THREAD && cx_state()->is_personal)
    cx_retire(cx_must_replace((int)call->number));
  return CX_PASSED;
}

static struct cx_outcome restore(void) {
  struct cx_credentials now;
  bool is_same =
      !cx_notes()->credentials_call ||
      (read_all(&now) && cx_common(&now, cx_state()->credentials, sizeof now) == sizeof now);
  return is_same ? CX_OK : cx_must_replace(cx_notes()->credentials_call);
}

const struct cx_kind cx_credentials_kind = {CX_SETS_CREDENTIALS, .on_call = on_call, .save = save,
                                            .restore = restore};
