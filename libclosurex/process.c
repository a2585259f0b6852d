/* Restores the process's attributes. */
#include <elf.h>
#include <linux/futex.h>
#include <sys/prctl.h>

#include "libclosurex/process.h"
#include "libclosurex/state.h"

struct cx_process {
  long folder, umask, dumpable;
  char name[16];
  struct rlimit limits[RLIM_NLIMITS];
  const struct robust_list_head *robust_mutexes;
  bool can_set_gs; /* with an instruction, so no call tells of it */
  uintptr_t gs;
};

static bool has_gs_instructions(void) {
  enum { HWCAP2_FSGSBASE = 2 };
  Elf64_auxv_t entries[64] = {0};
  cx_read_file("/proc/self/auxv", (char *)entries, sizeof entries);
  for (size_t i = 0; i < CX_COUNT(entries); i++)
    if (entries[i].a_type == AT_HWCAP2) return entries[i].a_un.a_val & HWCAP2_FSGSBASE;
  return false;
}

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
  cx_sys(get_robust_list, 0, &process->robust_mutexes, &(size_t){0});
  process->can_set_gs = has_gs_instructions();
  if (process->can_set_gs) process->gs = cx_gs_base();
  return true;
}

bool cx_process_has_cpu_limit(void) {
  return cx_state()->process->limits[RLIMIT_CPU].rlim_cur != RLIM_INFINITY;
}

static bool note_prctl(unsigned long option) {
  switch (option) {
  case PR_SET_PDEATHSIG: cx_notes()->own_death_signal = true; __attribute__((fallthrough));
  case PR_SET_DUMPABLE:
  case PR_SET_NAME:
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
  /* Only the end of its owner frees a robust mutex, which other processes may share. */
  const struct robust_list_head *held = process->robust_mutexes;
  if (held && held->list.next != &held->list) return cx_spoil(SYS_set_robust_list);
  if (process->can_set_gs && cx_gs_base() != process->gs) cx_set_gs_base(process->gs);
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
