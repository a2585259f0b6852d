/* See tasks.h. */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "libclosurex/daemon/tasks.h"

enum {
  MOST_TASKS = 4096,
  CALL_STOP = SIGTRAP | 0x80,
  HELD_STOP = SIGTRAP | PTRACE_EVENT_STOP << 8
};
/* What a tracer sees of a call that the kernel may make again. */
enum { RESTART_FIRST = 512, RESTART_UNLESS_HANDLED = 514, RESTART_LAST = 516 };

const struct cx_daemon *cx_daemon;
struct cx_tasks cx_tasks;

long cx_tasks_begin(pid_t child) {
  long table = cx_sys(mmap, NULL, MOST_TASKS * sizeof(struct cx_task), CX_READ_WRITE,
                      CX_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (cx_failed(table)) return table;
  cx_tasks.first = cx_tasks.end = (struct cx_task *)table;
  long result = cx_sys(ptrace, PTRACE_SEIZE, child, 0,
                       PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                           PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                           PTRACE_O_TRACEEXEC);
  struct cx_task *first = result < 0 ? NULL : cx_task_add(child, true);
  if (first) first->has_our_code = true;
  return result;
}

struct cx_task *cx_task_find(pid_t id) {
  CX_EACH_TASK(task) if (task->id == id) return task;
  return NULL;
}

static long peek(pid_t id, int flags, siginfo_t *event) {
  event->si_pid = 0;
  return cx_sys(waitid, id ? P_PID : P_ALL, id, event, flags | WEXITED | WNOWAIT | __WALL, NULL);
}

bool cx_task_peek_event(pid_t id, bool wait, siginfo_t *event) {
  while (peek(id, wait ? 0 : WNOHANG, event) == -EINTR) continue;
  return event->si_pid;
}

bool cx_task_is_traced(pid_t id) { return peek(id, WNOHANG, &(siginfo_t){0}) == 0; }

static pid_t process_of(pid_t id) {
  CX_EACH_TASK(task) {
    if (task->id == task->process && cx_sys(tgkill, task->process, id, 0) != -ESRCH)
      return task->process;
  }
  return id;
}

struct cx_task *cx_task_add(pid_t id, bool is_daemon) {
  if (!cx_task_is_traced(id)) return NULL;
  if (cx_tasks.end == cx_tasks.first + MOST_TASKS) {
    cx_sys(kill, id, SIGKILL);
    return NULL;
  }
  *cx_tasks.end = (struct cx_task){
      id, process_of(id), is_daemon, .call_file = -1, .stat_file = -1, .memory_file = -1};
  return cx_tasks.end++;
}

static void close_files(struct cx_task *task) {
  if (task->call_file >= 0) cx_sys(close, task->call_file);
  if (task->stat_file >= 0) cx_sys(close, task->stat_file);
  if (task->memory_file >= 0) cx_sys(close, task->memory_file);
  task->call_file = task->stat_file = task->memory_file = -1;
}

void cx_task_remove(struct cx_task *task) {
  close_files(task);
  cx_tasks.may_be_dying = true;
  for (cx_tasks.end--; task < cx_tasks.end; task++) *task = task[1];
}

void cx_task_note_exec(struct cx_task *task) {
  close_files(task);
  task->has_our_code = false;
  task->habit = (struct cx_habit){0};
}

/* ---- Stops ---- */

static long transfer(const struct cx_task *task, int request, cx_registers *registers) {
  return cx_transfer_registers(task->id, request, registers);
}

static void wind_back(struct cx_task *task) {
  struct cx_call call = cx_call_in(&task->registers);
  if (call.number == SYS_restart_syscall) call.number = task->restarted_call;
  cx_aim_call(&task->registers, &call, CX_PC(&task->registers) - CX_SYSCALL_LENGTH, false);
}

static bool was_interrupted(cx_registers *registers) {
  return CX_CALL_NUMBER(registers) >= 0 && -CX_CALL_RESULT(registers) >= RESTART_FIRST &&
         -CX_CALL_RESULT(registers) <= RESTART_LAST;
}

static bool has_call_at(const struct cx_task *task, uintptr_t address) {
  unsigned long code = 0;
  cx_sys(ptrace, PTRACE_PEEKTEXT, task->id, address, &code);
  return (code & ((1UL << 8 * CX_SYSCALL_LENGTH) - 1)) == CX_SYSCALL_CODE;
}

static bool catches(const struct cx_task *task, int signal) {
  char status[4096];
  cx_read_file(cx_task_path(task, "status", -1).text, status, sizeof status);
  const char *at = cx_find(status, "SigCgt:\t");
  if (at) at += cx_length("SigCgt:\t");
  return !at || cx_parse(&at, 16) & CX_SIGNAL_BIT(signal);
}

/* For CX_WINDS_BACK_EARLY: puts a task back into the call that has just failed with EINTR. The
 * result has overwritten the first argument, so this must be the wait in which it was last seen.
 * That may be long ago, and then only an epoll set is taken to be the same. Any other call fails as
 * it would after SIGCONT. */
static void reenter_failed_call(struct cx_task *task, bool was_just_seen) {
  cx_registers *registers = &task->registers;
  const struct cx_call *seen = &task->last_wait, now = cx_call_in(registers);
  const size_t rest = sizeof now.arg - sizeof *now.arg;
  uintptr_t place = CX_PC(registers) - CX_SYSCALL_LENGTH;
  if (CX_CALL_RESULT(registers) != -EINTR || task->may_be_in_handler ||
      CX_NAMED_CALL(registers) != seen->number ||
      cx_common(now.arg + 1, seen->arg + 1, rest) < rest ||
      !(was_just_seen || seen->number == SYS_epoll_pwait || seen->number == SYS_epoll_pwait2) ||
      !has_call_at(task, place))
    return;
  cx_aim_call(registers, seen, place, true);
  CX_CALL_RESULT(registers) = -RESTART_UNLESS_HANDLED;
}

/* And then does what another CPU's kernel would, as the task goes on. */
static void leave_failed_call(struct cx_task *task, int signal) {
  bool has_failed = task->stop == CX_HELD && was_interrupted(&task->registers);
  bool may_be_handled = signal && (!has_failed || catches(task, signal));
  task->may_be_in_handler |= may_be_handled;
  if (!has_failed) return;
  if (may_be_handled)
    CX_CALL_RESULT(&task->registers) = -EINTR;
  else
    wind_back(task);
  CX_CALL_NUMBER(&task->registers) = -1;
}

/* A traced task is woken even by a signal that it ignores, which must not show as EINTR. */
void cx_task_stopped(struct cx_task *task, bool is_at_call) {
  cx_registers *registers = &task->registers;
  task->stop = is_at_call ? CX_AT_CALL : CX_HELD;
  if (transfer(task, PTRACE_GETREGSET, registers) < 0) CX_CALL_NUMBER(registers) = -1;
  if (is_at_call) return;
  if (CX_WINDS_BACK_EARLY) reenter_failed_call(task, false);
  if (CX_NAMED_CALL(registers) >= 0 && CX_NAMED_CALL(registers) != SYS_restart_syscall)
    task->restarted_call = CX_NAMED_CALL(registers);
  if (CX_CALL_NUMBER(registers) >= 0 && CX_CALL_RESULT(registers) == -EINTR)
    CX_CALL_RESULT(registers) = -RESTART_UNLESS_HANDLED;
}

/* The end of a process's first thread is reported only after those of the others. */
static void reap_other_threads(const struct cx_task *task) {
  siginfo_t event;
  CX_EACH_TASK(other) {
    if (other != task && other->process == task->id &&
        cx_task_peek_event(other->id, false, &event) && event.si_code != CLD_TRAPPED)
      cx_sys(wait4, other->id, NULL, __WALL);
  }
}

static bool has_other_threads(const struct cx_task *task) {
  CX_EACH_TASK(other) if (other != task && other->process == task->id) return true;
  return false;
}

/* Returns the kind of stop, or 0 if the task has ended. */
static int await_stop(const struct cx_task *task) {
  enum { PATIENCE_MICROS = 10000 };
  siginfo_t event;
  while (peek(task->id, has_other_threads(task) ? WNOHANG : 0, &event) != -ECHILD &&
         !event.si_pid) {
    cx_take_signal(CX_SIGNAL_BIT(SIGCHLD), PATIENCE_MICROS);
    reap_other_threads(task);
  }
  return event.si_pid && event.si_code == CLD_TRAPPED ? event.si_status : 0;
}

bool cx_task_hold(struct cx_task *task) {
  if (task->stop != CX_FREE) return true;
  if (cx_sys(ptrace, PTRACE_INTERRUPT, task->id) < 0 || await_stop(task) != HELD_STOP) return false;
  cx_sys(waitid, P_PID, task->id, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL, NULL);
  cx_task_stopped(task, false);
  cx_registers *registers = &task->registers;
  if (CX_WINDS_BACK_EARLY) reenter_failed_call(task, true);
  task->was_waiting = was_interrupted(registers);
  if (CX_WINDS_BACK_EARLY && !task->was_waiting && has_call_at(task, CX_PC(registers))) {
    task->was_waiting = true; /* or about to */
    CX_CALL_NUMBER(registers) = CX_NAMED_CALL(registers);
    CX_PC(registers) += CX_SYSCALL_LENGTH;
  }
  if (task->was_waiting) wind_back(task);
  return true;
}

uintptr_t cx_task_scratch(const struct cx_task *task, size_t used, size_t size) {
  return (CX_SP(&task->registers) - CX_RED_ZONE - used - size) & ~15UL;
}

static bool has_returned(const struct cx_task *task, long *result) {
  struct __ptrace_syscall_info call = {0};
  cx_sys(ptrace, PTRACE_GET_SYSCALL_INFO, task->id, sizeof call, &call);
  *result = call.exit.rval;
  return call.op == PTRACE_SYSCALL_INFO_EXIT;
}

/* Our own instruction passes the watch and the daemon's filter. Without it, the task's must do. */
long cx_task_call(struct cx_task *task, const struct cx_call *call) {
  bool has_entered = task->stop == CX_AT_CALL;
  uint64_t mask = 0, all = ~0UL;
  if (has_entered) wind_back(task);
  task->stop = CX_HELD;
  cx_registers registers = task->registers;
  uintptr_t place = task->has_our_code ? (uintptr_t)cx_own_call : CX_PC(&registers);
  cx_aim_call(&registers, call, place, has_entered);
  cx_sys(ptrace, PTRACE_GETSIGMASK, task->id, sizeof mask, &mask);
  cx_sys(ptrace, PTRACE_SETSIGMASK, task->id, sizeof all, &all);
  long result = transfer(task, PTRACE_SETREGSET, &registers);
  for (int stop = 0, signal = 0; result == 0; signal = stop == SIGSTOP ? SIGSTOP : 0) {
    if (cx_sys(ptrace, PTRACE_SYSCALL, task->id, 0, signal) < 0 || !(stop = await_stop(task)))
      return -ESRCH;
    long returned = 0;
    if (stop != CALL_STOP) continue;
    if (!has_returned(task, &returned)) {
      /* At its own instruction, the kernel may have chosen to resume the interrupted call. */
      cx_aim_call(&registers, call, place, true);
      if (CX_WINDS_BACK_EARLY) transfer(task, PTRACE_SETREGSET, &registers);
      continue;
    }
    cx_sys(ptrace, PTRACE_SETSIGMASK, task->id, sizeof mask, &mask);
    return -returned >= RESTART_FIRST && -returned <= RESTART_LAST ? -EINTR : returned;
  }
  return result;
}

void cx_task_resume(struct cx_task *task, int signal) {
  if (CX_WINDS_BACK_EARLY) leave_failed_call(task, signal);
  if (task->stop == CX_HELD) transfer(task, PTRACE_SETREGSET, &task->registers);
  task->stop = CX_FREE;
  cx_sys(ptrace, PTRACE_CONT, task->id, 0, signal);
}

bool cx_task_detach(struct cx_task *task) {
  if (CX_WINDS_BACK_EARLY) leave_failed_call(task, 0);
  transfer(task, PTRACE_SETREGSET, &task->registers);
  return cx_sys(ptrace, PTRACE_DETACH, task->id, 0, 0) == 0;
}

void cx_task_answer(struct cx_task *task, long result) {
  if (task->stop == CX_HELD) CX_PC(&task->registers) += CX_SYSCALL_LENGTH;
  CX_CALL_NUMBER(&task->registers) = -1;
  CX_CALL_RESULT(&task->registers) = result;
  task->stop = CX_HELD;
  cx_task_resume(task, 0);
}

/* ---- Its files in /proc ---- */

struct cx_task_path cx_task_path(const struct cx_task *task, const char *name, long number) {
  struct cx_task_path path;
  cx_format(path.text, number < 0 ? "/proc/%d/task/%d/%s" : "/proc/%d/task/%d/%s/%ld",
            task->process, task->id, name, number);
  return path;
}

static uint64_t second_number_after(const char *text, const char *name) {
  const char *at = cx_find(text, name);
  if (!at) return -1;
  at += cx_length(name);
  cx_parse(&at, 10);
  at += *at == '\t';
  return cx_parse(&at, 10);
}

enum { ATTEMPTS = 3 };

/* Without CAP_SYS_PTRACE, as in a container, even a tracer may look only at a task of its own user
 * that is dumpable. Changing its user has made it neither. */
static void gain_access(struct cx_task *task, int attempt) {
  char status[1024];
  if (attempt == 1) {
    cx_read_file(cx_task_path(task, "status", -1).text, status, sizeof status);
    cx_sys(setfsgid, second_number_after(status, "Gid:\t"));
    cx_sys(setfsuid, second_number_after(status, "Uid:\t"));
  } else if (attempt == 2) {
    bool was_free = task->stop == CX_FREE;
    if (!cx_task_hold(task)) return;
    if (!was_free || task->has_our_code || task->was_waiting)
      CX_TASK_CALL(task, prctl, PR_SET_DUMPABLE, 1);
    if (was_free) cx_task_resume(task, 0);
  }
}

static bool is_denied(long result) { return result == -EACCES || result == -EPERM; }

static long open_once(const struct cx_task *task, int *fd, const char *name, int flags) {
  long result = *fd >= 0 ? *fd : cx_open(cx_task_path(task, name, -1).text, flags);
  *fd = (int)CX_MAX(result, -1);
  return result;
}

bool cx_task_read_call(struct cx_task *task, char *line, size_t size) {
  if (cx_is_runnable(open_once(task, &task->stat_file, "stat", O_RDONLY))) {
    line[0] = '\0';
    cx_append(line, size, "running");
    return true;
  }
  long result = -EPERM;
  for (int attempt = 0; attempt < ATTEMPTS && is_denied(result); attempt++) {
    gain_access(task, attempt);
    result = open_once(task, &task->call_file, "syscall", O_RDONLY);
    if (result >= 0) result = cx_sys(pread64, result, line, size - 1, 0);
  }
  line[CX_MAX(result, 0)] = '\0';
  return result > 0;
}

static long memory_of(struct cx_task *task) {
  long result = -EPERM;
  for (int attempt = 0; attempt < ATTEMPTS && is_denied(result); attempt++) {
    gain_access(task, attempt);
    result = open_once(task, &task->memory_file, "mem", O_RDWR);
  }
  return result;
}

bool cx_task_read(struct cx_task *task, void *to, uintptr_t address, size_t size) {
  return cx_sys(pread64, memory_of(task), to, size, address) == (long)size;
}

bool cx_task_write(struct cx_task *task, uintptr_t address, const void *from, size_t size) {
  return cx_sys(pwrite64, memory_of(task), from, size, address) == (long)size;
}

ino_t cx_task_inode(struct cx_task *task, long fd) {
  struct stat file = {0};
  long result = -EPERM;
  for (int attempt = 0; fd >= 0 && attempt < ATTEMPTS && is_denied(result); attempt++) {
    gain_access(task, attempt);
    result = cx_stat(cx_task_path(task, "fd", fd).text, &file);
  }
  return file.st_ino;
}
