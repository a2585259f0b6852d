/* Sorts reported calls: most are noted for undoing, the rest spoil the runner. */
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "libclosurex/calls.h"
#include "libclosurex/cputime.h"
#include "libclosurex/fds.h"
#include "libclosurex/keeper.h"
#include "libclosurex/mappings.h"
#include "libclosurex/process.h"
#include "libclosurex/signals.h"
#include "libclosurex/state.h"
#include "libclosurex/tasks.h"
#include "libclosurex/watch.h"

enum { ARCH_SET_GS = 0x1001, ARCH_GET_FS = 0x1003, ARCH_GET_GS = 0x1004 };

static bool changes_mappings(long number) {
  switch (number) {
  case SYS_brk:
  case SYS_madvise:
  case SYS_mbind:
  case SYS_mlock:
  case SYS_mlock2:
  case SYS_mmap:
  case SYS_mprotect:
  case SYS_mremap:
  case SYS_munlock:
  case SYS_munmap: return true;
  default: return false;
  }
}

static bool starts_task(long number) {
  return number == SYS_clone || number == SYS_clone3 || number == SYS_fork || number == SYS_vfork;
}

/* Whether it changes only the calling thread, and so goes away with a thread that the run made. */
static bool is_per_thread(const struct cx_call *call) {
  switch (call->number) {
  case SYS_arch_prctl: return call->arg[0] >= ARCH_SET_GS && call->arg[0] <= ARCH_GET_GS;
  case SYS_prctl: return call->arg[0] == PR_SET_NAME;
  case SYS_sched_setaffinity: return (pid_t)call->arg[0] != cx_keeper_runner();
  case SYS_rseq:
  case SYS_set_robust_list:
  case SYS_set_tid_address:
  case SYS_sigaltstack: return true;
  default: return false;
  }
}

static bool is_about_fds(long number) {
  enum cx_rule rule = cx_call_rule(number);
  return rule == CX_USES_FD || rule == CX_EDITS_FD || rule == CX_DUP2 || rule == CX_FCNTL ||
         rule == CX_IOCTL || number == SYS_close_range;
}

void cx_watch_note(const struct cx_call *call) {
  long number = call->number;
  if (changes_mappings(number))
    cx_mappings_note(call);
  else if (is_about_fds(number))
    cx_fds_note(call);
  else if (number == SYS_arch_prctl && (call->arg[0] == ARCH_GET_FS || call->arg[0] == ARCH_GET_GS))
    return;
  else if (!cx_signals_note(call) && !cx_process_note(call))
    cx_spoil(number >= 0 && number < CX_CALL_LIMIT ? (int)number : CX_CALL_LIMIT - 1);
}

/* A process has one seccomp mode, and one listener. */
static bool clashes_with_our_filter(const struct cx_call *call) {
  if (call->number == SYS_prctl)
    return call->arg[0] == PR_SET_SECCOMP && call->arg[1] == SECCOMP_MODE_STRICT;
  return call->number == SYS_seccomp &&
         (call->arg[0] == SECCOMP_SET_MODE_STRICT
              ? !call->arg[1] && !call->arg[2]
              : call->arg[0] == SECCOMP_SET_MODE_FILTER && call->arg[2] &&
                    call->arg[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

static void watch_descendant(const struct cx_call *call) {
  struct cx_notes *notes = cx_notes();
  if (starts_task(call->number) && cx_noted(CX_NOTE_CHILD)) cx_note(CX_NOTE_GRANDCHILD);
  if (call->number == SYS_execve || call->number == SYS_execveat) notes->shares_memory = false;
  if (notes->shares_memory && changes_mappings(call->number)) cx_mappings_note(call);
}

/* A runner dies with the keeper, but a forked run would have no such signal. */
static bool hides_our_death_signal(const struct cx_call *call) {
  return call->number == SYS_prctl && (int)call->arg[0] == PR_GET_PDEATHSIG &&
         !cx_notes()->own_death_signal && cx_keeper_poke(call->arg[1], &(int){0}, sizeof(int)) == 0;
}

enum cx_verdict cx_watch(const struct cx_call *call, pid_t caller, long *result) {
  bool is_main = caller == cx_keeper_runner();
  if (clashes_with_our_filter(call)) return CX_UNWATCHABLE;
  if (!is_main && cx_sys(tgkill, cx_keeper_runner(), caller, 0) < 0) {
    watch_descendant(call);
    return CX_GO_ON;
  }
  if (is_about_fds(call->number) && cx_fds_uses_hidden(call)) {
    *result = -EBADF;
    return CX_ANSWERED;
  }
  if (cx_cputime_concerns(call)) return cx_cputime_answer(call, caller, result);
  if (is_main && hides_our_death_signal(call)) return CX_ANSWERED;
  /* After this we could no longer open its memory. */
  if (call->number == SYS_prctl || cx_call_rule(call->number) == CX_SPOILS) cx_keeper_open_memory();
  if (starts_task(call->number))
    cx_tasks_note_start(call);
  else if (call->number == SYS_exit && !is_main)
    cx_notes()->threads_ended++;
  else if (is_main || !is_per_thread(call))
    cx_watch_note(call);
  return CX_GO_ON;
}
