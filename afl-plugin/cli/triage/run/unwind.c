// The stack of a traced thread, unwound by libdw. x86-64 only.
#include "afl-plugin/cli/triage/run/unwind.h"

#include <elfutils/libdwfl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "afl-plugin/cli/triage/crash/symbols.h"
#include "afl-plugin/cli/triage/values.h"

// How far from the stack pointer a fault may be and still mean that the stack ran out.
enum { NEAR_BYTES = 4096, LARGE_FRAME_BYTES = 1 << 16 };

// /proc/PID/maps, which names the modules, writes a newline as \012.
static char *module_path(Dwfl_Module *module) {
  char *path = copy_string(dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  for (char *at = path; (at = strstr(at, "\\012"));) {
    *at = '\n';
    memmove(at + 1, at + 4, strlen(at + 4) + 1);
  }
  return path;
}

static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                    char **file, Elf **elf) {
  (void)name;
  char *path = module_path(module);
  int fd = dwfl_linux_proc_find_elf(module, data, path, base, file, elf);
  free(path);
  return fd;
}

static int add_frame(Dwfl_Frame *frame, void *stack) {
  Dwarf_Addr pc = 0;
  Dwarf_Addr bias = 0;
  bool interrupted = false;
  if (!dwfl_frame_pc(frame, &pc, &interrupted)) return DWARF_CB_ABORT;
  if (!interrupted) pc--; // from the return address into the call
  Dwfl_Module *module = dwfl_addrmodule(dwfl_thread_dwfl(dwfl_frame_thread(frame)), pc);
  if (!module || !dwfl_module_getelf(module, &bias)) return DWARF_CB_ABORT;
  char *path = module_path(module);
  json_array_append_new(stack, json_pack("[oI]", json_exact(path), (json_int_t)(pc - bias)));
  free(path);
  return json_array_size(stack) < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void unwind(pid_t pid, pid_t tid, json_t *stack) {
  static const Dwfl_Callbacks callbacks = {.find_elf = find_elf,
                                           .find_debuginfo = no_separate_debug_info};
  Dwfl *session = dwfl_begin(&callbacks);
  if (session && dwfl_linux_proc_report(session, tid) == 0 &&
      dwfl_report_end(session, NULL, NULL) == 0 && dwfl_linux_proc_attach(session, pid, true) == 0)
    dwfl_getthread_frames(session, tid, add_frame, stack);
  dwfl_end(session);
}

// After a call through a bad pointer there is no code to unwind from, so step back to the call.
static void unwind_from_caller(pid_t pid, pid_t tid, const struct user_regs_struct *registers,
                               json_t *stack) {
  struct user_regs_struct caller = *registers;
  caller.rip = ptrace(PTRACE_PEEKDATA, tid, caller.rsp, 0) - 1;
  caller.rsp += sizeof caller.rip;
  ptrace(PTRACE_SETREGS, tid, 0, &caller);
  unwind(pid, tid, stack);
  ptrace(PTRACE_SETREGS, tid, 0, registers);
}

void note_stack(pid_t pid, pid_t tid, json_t *result) {
  struct user_regs_struct registers;
  siginfo_t signal;
  if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0 ||
      ptrace(PTRACE_GETSIGINFO, tid, 0, &signal) != 0)
    return;
  json_t *stack = json_array();
  bool fault = signal.si_signo == SIGSEGV;
  if (fault && (uintptr_t)signal.si_addr == registers.rip)
    unwind_from_caller(pid, tid, &registers, stack);
  else
    unwind(pid, tid, stack);
  // A handler that finds no stack to run on turns into a second fault, which has no address.
  bool deep = json_array_size(stack) == MOST_FRAMES;
  long above = (long)((uintptr_t)signal.si_addr - registers.rsp);
  bool overflow = fault && above > -NEAR_BYTES && above < (deep ? LARGE_FRAME_BYTES : NEAR_BYTES);
  if (fault && deep && signal.si_code == SI_KERNEL) {
    unsigned long below = registers.rsp - NEAR_BYTES;
    overflow = ptrace(PTRACE_PEEKDATA, tid, below, 0) == -1;
  }
  json_object_set_new(result, "stack", stack);
  json_object_set_new(result, "stack_overflow", json_boolean(overflow));
}
