// See attach.h.
#include "afl-plugin/cli/triage/run/attach.h"

#ifdef __aarch64__

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

// An older libdw stops at the first signed return address, so it is shown them unsigned.
static Dwarf_Word unsign(Dwfl *session, const struct attachment *self, Dwarf_Word word) {
  Dwarf_Word plain = word & ~self->signature;
  return plain != word && dwfl_addrmodule(session, plain) ? plain : word;
}

static pid_t next_thread(Dwfl *session, void *self, void **previous) {
  (void)session;
  if (*previous) return 0;
  *previous = self;
  return ((const struct attachment *)self)->tid;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *context) {
  const struct attachment *self = context;
  errno = 0;
  Dwarf_Word found = ptrace(PTRACE_PEEKDATA, self->tid, address, 0);
  if (errno) return false;
  *word = unsign(session, self, found);
  return true;
}

static bool read_registers(Dwfl_Thread *thread, void *context) {
  enum { LINK_REGISTER = 30, WITH_STACK_POINTER = 32 };
  const struct attachment *self = context;
  struct user_regs_struct all;
  if (ptrace(PTRACE_GETREGSET, self->tid, NT_PRSTATUS, &(struct iovec){&all, sizeof all}) != 0)
    return false;
  all.regs[LINK_REGISTER] = unsign(dwfl_thread_dwfl(thread), self, all.regs[LINK_REGISTER]);
  dwfl_thread_state_register_pc(thread, all.pc);
  return dwfl_thread_state_registers(thread, 0, WITH_STACK_POINTER, (const Dwarf_Word *)&all);
}

bool attach_unwinder(Dwfl *session, pid_t pid, struct attachment *attachment) {
  static const Dwfl_Thread_Callbacks callbacks = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = read_registers};
  struct {
    Dwarf_Word data, code;
  } masks = {0};
  ptrace(PTRACE_GETREGSET, attachment->tid, NT_ARM_PAC_MASK, &(struct iovec){&masks, sizeof masks});
  attachment->signature = masks.code;
  return dwfl_attach_state(session, NULL, pid, &callbacks, attachment);
}

#else

bool attach_unwinder(Dwfl *session, pid_t pid, struct attachment *attachment) {
  (void)attachment;
  return dwfl_linux_proc_attach(session, pid, true) == 0;
}

#endif
