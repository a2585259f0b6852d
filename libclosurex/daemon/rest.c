/* See rest.h. */
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "libclosurex/daemon/rest.h"

static pid_t owner;
static cx_registers registers;
static cx_vector_registers vectors;

static void transfer_vectors(int request) {
  cx_sys(ptrace, request, owner, NT_PRFPREG, (&(struct iovec){&vectors, sizeof vectors}));
}

void cx_rest_save(const struct cx_task *task) {
  owner = task->id;
  registers = task->registers;
  transfer_vectors(PTRACE_GETREGSET);
}

bool cx_rest_awaits(const struct cx_task *task) { return task->id == owner; }

void cx_rest_resume(struct cx_task *task, int signal) {
  transfer_vectors(PTRACE_SETREGSET);
  owner = 0;
  task->registers = registers;
  task->stop = CX_HELD;
  cx_task_resume(task, signal);
}
