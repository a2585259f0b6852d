// The stack of a traced thread, unwound by libdw.
#include "afl-plugin/cli/triage/run/unwind.h"

#include <elfutils/libdwfl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>

#include "afl-plugin/cli/triage/crash/symbols.h"
#include "afl-plugin/cli/triage/run/attach.h"
#include "afl-plugin/cli/triage/run/cpu.h"
#include "afl-plugin/cli/triage/values.h"

// How far from the stack pointer a fault may be and still mean that the stack ran out.
enum { NEAR_BYTES = 4096, LARGE_FRAME_BYTES = 1 << 16 };

struct walk {
  json_t *stack;
  struct callers *callers;
};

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

static int add_frame(Dwfl_Frame *frame, void *context) {
  const struct walk *walk = context;
  Dwarf_Addr pc = 0;
  Dwarf_Addr bias = 0;
  bool interrupted = false;
  if (!dwfl_frame_pc(frame, &pc, &interrupted)) return DWARF_CB_ABORT;
  if (!interrupted)
    walk->callers->addresses[walk->callers->count++] =
        pc--; // from the return address into the call
  Dwfl_Module *module = dwfl_addrmodule(dwfl_thread_dwfl(dwfl_frame_thread(frame)), pc);
  if (!module || !dwfl_module_getelf(module, &bias)) return DWARF_CB_ABORT;
  char *path = module_path(module);
  json_array_append_new(walk->stack, json_pack("[oI]", json_exact(path), (json_int_t)(pc - bias)));
  free(path);
  return json_array_size(walk->stack) < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

json_t *stack_of(pid_t pid, pid_t tid, struct callers *callers) {
  static const Dwfl_Callbacks callbacks = {.find_elf = find_elf,
                                           .find_debuginfo = no_separate_debug_info};
  struct walk walk = {json_array(), callers};
  struct attachment attachment = {.tid = tid};
  callers->count = 0;
  Dwfl *session = dwfl_begin(&callbacks);
  if (session && dwfl_linux_proc_report(session, tid) == 0 &&
      dwfl_report_end(session, NULL, NULL) == 0 && attach_unwinder(session, pid, &attachment))
    dwfl_getthread_frames(session, tid, add_frame, &walk);
  dwfl_end(session);
  return walk.stack;
}

void note_stack(pid_t pid, pid_t tid, const siginfo_t *fatal, json_t *result) {
  struct position position;
  siginfo_t signal = *fatal;
  if (!get_position(tid, &position)) return;
  bool fault = signal.si_signo == SIGSEGV;
  // After a call through a bad pointer there is no code to unwind from, so step back to the call.
  // On aarch64 a pointer that is not aligned gives SIGBUS.
  bool bad_call =
      (fault || signal.si_signo == SIGBUS) && (uintptr_t)signal.si_addr == position.code;
  if (bad_call) undo_call(tid, position);
  json_t *stack = stack_of(pid, tid, &(struct callers){.count = 0});
  if (bad_call) set_position(tid, position);
  // A handler that finds no stack to run on turns into a second fault, which has no address.
  bool deep = json_array_size(stack) == MOST_FRAMES;
  long above = (long)((uintptr_t)signal.si_addr - position.stack);
  bool overflow = fault && above > -NEAR_BYTES && above < (deep ? LARGE_FRAME_BYTES : NEAR_BYTES);
  if (fault && deep && signal.si_code == SI_KERNEL) {
    unsigned long below = position.stack - NEAR_BYTES;
    overflow = ptrace(PTRACE_PEEKDATA, tid, below, 0) == -1;
  }
  json_object_set_new(result, "stack", stack);
  json_object_set_new(result, "stack_overflow", json_boolean(overflow));
}
