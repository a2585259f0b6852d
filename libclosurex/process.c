/* Restores the process's attributes. */
#include <sys/prctl.h>

#include "libclosurex/process.h"
#include "libclosurex/state.h"

struct cx_process {
  long folder, umask, dumpable;
  char name[16];
  struct rlimit limits[RLIM_NLIMITS];
};

bool cx_process_prepare(struct cx_obstacle *obstacle) {
  struct cx_process *process = CX_CREATE(process);
  if (!process) return cx_out_of_memory(obstacle);
  process->folder = cx_hide_fd(cx_open(".", O_PATH | O_DIRECTORY));
  process->umask = cx_sys(umask, 0);
  cx_sys(umask, process->umask);
  process->dumpable = cx_sys(prctl, PR_GET_DUMPABLE);
  cx_sys(prctl, PR_GET_NAME, process->name);
  for (int resource = 0; resource < RLIM_NLIMITS; resource++)
    if (cx_sys(prlimit64, 0, resource, NULL, &process->limits[resource]) < 0)
      cx_sys(getrlimit, resource, &process->limits[resource]);
  return true;
}

bool cx_process_has_cpu_limit(void) {
  return cx_state()->process->limits[RLIMIT_CPU].rlim_cur != RLIM_INFINITY;
}

static bool note_prctl(unsigned long option) {
  switch (option) {
  case PR_SET_DUMPABLE:
  case PR_SET_NAME:
  case PR_SET_PDEATHSIG:
  case PR_SET_PTRACER: cx_note(CX_NOTE_PRCTL); return true;
  case PR_CAPBSET_READ:
  case PR_GET_CHILD_SUBREAPER:
  case PR_GET_DUMPABLE:
  case PR_GET_KEEPCAPS:
  case PR_GET_NAME:
  case PR_GET_NO_NEW_PRIVS:
  case PR_GET_PDEATHSIG:
  case PR_GET_SECCOMP:
  case PR_GET_SECUREBITS:
  case PR_GET_THP_DISABLE:
  case PR_GET_TID_ADDRESS:
  case PR_GET_TIMERSLACK: return true;
  default: return false;
  }
}

static bool note_limit(unsigned resource) {
  if (resource < RLIM_NLIMITS) cx_notes()->limits |= 1U << resource;
  cx_note(CX_NOTE_LIMITS);
  return true;
}

bool cx_process_note(const struct cx_call *call) {
  switch (call->number) {
  case SYS_chdir:
  case SYS_fchdir: cx_note(CX_NOTE_FOLDER); return true;
  case SYS_umask: cx_note(CX_NOTE_UMASK); return true;
  case SYS_prctl: return note_prctl((unsigned)call->arg[0]);
  case SYS_setrlimit: return note_limit(call->arg[0]);
  case SYS_prlimit64: return note_limit(call->arg[1]);
  default: return false;
  }
}

bool cx_process_restore(void) {
  const struct cx_process *process = cx_state()->process;
  /* Only a privileged process can raise a hard limit again. */
  for (uint32_t left = cx_notes()->limits; left; left &= left - 1)
    if (cx_sys(prlimit64, 0, __builtin_ctz(left), &process->limits[__builtin_ctz(left)]) < 0)
      return cx_spoil(SYS_setrlimit);
  if (cx_noted(CX_NOTE_FOLDER) && cx_sys(fchdir, process->folder) < 0) return cx_spoil(SYS_chdir);
  if (cx_noted(CX_NOTE_UMASK)) cx_sys(umask, process->umask);
  if (cx_noted(CX_NOTE_PRCTL)) {
    cx_sys(prctl, PR_SET_DUMPABLE, process->dumpable);
    cx_sys(prctl, PR_SET_NAME, process->name);
    cx_sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
    cx_sys(prctl, PR_SET_PTRACER, 0);
  }
  return true;
}
