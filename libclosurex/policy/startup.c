/* Makes the safe calls of a traced start-up. At the first other one it freezes the program just
 * before the instruction, so every run begins by making that call. */
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "libclosurex/base/libraries.h"
#include "libclosurex/core/remote.h"
#include "libclosurex/descriptors/table.h"
#include "libclosurex/emulate/early-input.h"
#include "libclosurex/emulate/held-output.h"
#include "libclosurex/emulate/loan.h"
#include "libclosurex/emulate/seed/calls.h"
#include "libclosurex/memory/mappings.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/policy/startup-files.h"

#define ON_FILES (CX_ON_FD | CX_MAKES_FD | CX_READS_PATH | CX_NAMES_FILE | CX_CHANGES_FILE)
#define OF_THREADS (CX_READS_PID | CX_SETS_THREAD | CX_SETS_OPTION)
#define ON_CHANNELS (CX_EDITS_ANY_FD | CX_WAITS | CX_OUTSIDE)

struct cx_startup {
  unsigned calls, call_limit;
  struct cx_call stop;
  int64_t began_at, learnt_pid_at, drew_at, ended_at, latest; /* in CPU time */
  bool has_malloc_key, may_draw, may_be_personal, may_make_pipes, may_use_channels, used_channels;
  /* Its descriptors that a runner must not inherit, and the call that opened the first. */
  unsigned passing_count, passing_since;
  /* Under rollback: the call that first opened a file for writing, and the CPU time by then. */
  unsigned writing_since;
  int64_t writing_micros;
  struct cx_startup_files files;
  struct cx_held_output output;
};

/* Without what a tracer has cost, which a forked run would not pay. It only grows. */
static int64_t cpu_micros(void) {
  int64_t used = cx_clock(CLOCK_PROCESS_CPUTIME_ID) - cx_tracer_micros();
  struct cx_startup *startup = cx_state()->startup;
  return startup->latest = CX_MAX(used, startup->latest + 1);
}

static bool admit(const char *path) {
  struct cx_startup *startup = cx_state()->startup;
  return cx_startup_files_admit(&startup->files, path, startup->calls);
}

/* ---- Descriptors ---- */

/* Output is held back, and written at the start of each run. */
static struct cx_verdict hold_output(int fd, const struct iovec *pieces, size_t count) {
  struct cx_held_output *output = &cx_state()->startup->output;
  size_t before = output->size, total = 0;
  bool fits = count <= UIO_MAXIOV;
  for (size_t i = 0; i < count && fits; total += pieces[i++].iov_len)
    fits = cx_output_hold(output, fd, pieces[i].iov_base, pieces[i].iov_len);
  if (!fits) output->size = before;
  return fits ? cx_answer((long)total) : CX_REFUSED;
}

/* Interpreters probe these. A file is no terminal whatever it holds, and pipes have no offset. */
static struct cx_verdict on_standard_stream(struct cx_fd *fd, const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  if (call->number == SYS_lseek) return cx_pass_if(fd->is_null_device || fd->type == S_IFIFO);
  if ((call->effects & ~CX_READS_PATH) == CX_ASKS_FD)
    return cx_pass_if(fd->number || fd->is_null_device ||
                      (call->number == SYS_ioctl && fd->type == S_IFREG));
  if (!fd->number || !cx_fd_is_writable(fd)) return CX_REFUSED;
  if (call->number == SYS_write)
    return hold_output(fd->number, &(struct iovec){(void *)arg[1], arg[2]}, 1);
  return call->number == SYS_writev ? hold_output(fd->number, (const void *)arg[1], arg[2])
                                    : CX_REFUSED;
}

static struct cx_verdict on_own_file(struct cx_fd *fd, const struct cx_call *call) {
  if (call->number == SYS_close) fd->now.ops = NULL;
  return cx_pass_if(!(call->effects & ~(CX_ASKS_FD | CX_READS_FD | CX_READS_PATH)) ||
                    !fd->now.ops || (call->number == SYS_fcntl && call->arg[1] == F_SETFD));
}

/* Before it looks up a user, glibc tries nscd. No socket is admitted, so the call will fail. */
static struct cx_verdict on_passing_file(struct cx_fd *fd, const struct cx_call *call) {
  const struct sockaddr_un *address = (const struct sockaddr_un *)call->arg[1];
  if (call->number == SYS_close) cx_state()->startup->passing_count--;
  if (call->number != SYS_connect) return on_own_file(fd, call);
  return cx_pass_if((socklen_t)call->arg[2] == sizeof *address && address->sun_family == AF_UNIX &&
                    cx_equal(address->sun_path, "/var/run/nscd/socket") &&
                    admit(address->sun_path));
}

static struct cx_verdict on_early_input(struct cx_fd *fd, const struct cx_call *call) {
  if (call->number == SYS_close) cx_early_input()->number = -1;
  bool is_blind = call->number == SYS_close || call->number == SYS_fcntl ||
                  call->number == SYS_ioctl || call->number == SYS_fadvise64;
  return is_blind ? on_own_file(fd, call) : CX_REFUSED;
}

static struct cx_verdict on_output(struct cx_fd *fd, const struct cx_call *call) {
  return call->effects == CX_WRITES_FD || call->number == SYS_ftruncate ? CX_PASSED
                                                                        : on_own_file(fd, call);
}

static const struct cx_file_ops standard_stream = {.on_call = on_standard_stream},
                                own_file = {.on_call = on_own_file},
                                early_input = {.on_call = on_early_input},
                                output = {.on_call = on_output},
                                passing_file = {.on_call = on_passing_file};

static struct cx_verdict open_own(const struct cx_call *call, const struct cx_file_ops *ops) {
  struct cx_startup *startup = cx_state()->startup;
  long number = cx_make_call(call);
  if (number < 0) return cx_answer(number);
  if (number <= 2 || !cx_fd_place(number)) {
    cx_sys(close, number);
    return CX_REFUSED;
  }
  cx_fd_place(number)->now = (struct cx_file){.ops = ops};
  if (ops == &passing_file && !startup->passing_count++) startup->passing_since = startup->calls;
  return cx_answer(number);
}

/* By another name, or through /proc, it might not be the next run's input. */
static struct cx_verdict open_input(const struct cx_call *call, const char *path) {
  struct stat file = {0};
  if (cx_sys(lstat, path, &file) < 0 || !cx_same_file(&file, &cx_state()->startup->files.input) ||
      file.st_nlink != 1)
    return CX_REFUSED;
  struct cx_verdict verdict = open_own(call, &early_input);
  if (verdict.action != CX_ANSWER || verdict.result < 0 ||
      cx_early_input_adopt((int)verdict.result, path))
    return verdict;
  cx_sys(close, verdict.result);
  cx_fd_place(verdict.result)->now.ops = NULL;
  return CX_REFUSED;
}

/* It is journalled, and so undone if this start-up is abandoned. */
static struct cx_verdict open_output(const struct cx_call *call, const char *path) {
  extern const struct cx_kind cx_rollback_kind;
  struct cx_startup *startup = cx_state()->startup;
  long next = cx_sys(dup, 2);
  cx_sys(close, next);
  if (!cx_state()->rollback || call->number != SYS_openat || next <= 2 || !cx_fd_place(next) ||
      !cx_startup_files_admit_output(&startup->files, path) ||
      cx_rollback_kind.on_call(call).action != CX_PASS)
    return CX_REFUSED;
  if (!startup->writing_micros) {
    startup->writing_since = startup->calls;
    startup->writing_micros = cpu_micros();
  }
  return open_own(call, &output);
}

static struct cx_verdict on_files(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  int folder = AT_FDCWD;
  long number = cx_call_fd(call);
  const char *path = (const char *)cx_call_path(call, &folder);
  if (call->number == SYS_fcntl && call->effects == CX_ASKS_FD)
    return cx_pass_if(!cx_fd_is_hidden(number));
  if (number >= 0) return cx_fd_serve(number, call);
  if (call->number == SYS_socket && (int)arg[0] == AF_UNIX &&
      (int)arg[1] == (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK))
    return open_own(call, &passing_file);
  if (!path || folder != AT_FDCWD || !*path) return CX_REFUSED;
  if (!(call->effects & CX_READS_PATH)) return open_output(call, path);
  if (!(call->effects & CX_MAKES_FD)) return cx_pass_if(admit(path));
  /* gnulib and pthread_getattr_np() find the stack there. Every forked run would read the same. */
  if (cx_equal(path, "/proc/self/maps")) return open_own(call, &passing_file);
  return admit(path) ? open_own(call, &own_file) : open_input(call, path);
}

/* ---- The policy ---- */

static bool is_safe_for_memory(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_brk:
  case SYS_mprotect:
  case SYS_mremap:
  case SYS_munmap: return true;
  case SYS_madvise:
    return cx_is_harmless_advice(arg[2]) || arg[2] == MADV_DONTNEED || arg[2] == CX_INSTALL_GUARD;
  case SYS_mmap:
    if (arg[3] & (MAP_HUGETLB | MAP_LOCKED | MAP_GROWSDOWN)) return false;
    if (arg[3] & MAP_ANONYMOUS) return (arg[3] & MAP_TYPE) == MAP_PRIVATE;
    /* Such a file is read-only, so even a shared mapping changes nothing. */
    return cx_fd_place(arg[4]) && cx_fd_place(arg[4])->now.ops == &own_file;
  default: return false;
  }
}

static bool may_learn_pid(struct cx_startup *startup, const struct cx_call *call) {
  if (!startup->may_be_personal || (call->number != SYS_getpid && call->number != SYS_gettid))
    return false;
  if (!startup->learnt_pid_at) startup->learnt_pid_at = cpu_micros();
  cx_state()->pid_asker = (pid_t)cx_sys(getpid);
  return true;
}

/* Many programs first make one for their signal handlers to write to. */
static bool only_sets_up_pipe(const struct cx_call *call) {
  return call->number == SYS_pipe || call->number == SYS_pipe2 || call->number == SYS_eventfd2 ||
         call->number == SYS_fcntl || call->number == SYS_close;
}

/* malloc asks for one word, to catch double frees with, which runs may always share. */
static bool may_draw(struct cx_startup *startup, const struct cx_call *call) {
  bool is_mallocs = !startup->has_malloc_key && call->arg[1] == sizeof(long) &&
                    call->arg[2] == GRND_NONBLOCK &&
                    cx_within((struct cx_range){call->arg[0], call->arg[0] + 1}, cx_libc().image);
  startup->has_malloc_key |= is_mallocs;
  if (!is_mallocs && startup->may_draw && !startup->drew_at) startup->drew_at = cpu_micros();
  return is_mallocs || startup->may_draw;
}

static struct cx_verdict serve(struct cx_startup *startup, const struct cx_call *call) {
  if (call->effects & OF_THREADS || (call->number == SYS_futex && call->effects)) {
    struct cx_verdict verdict = cx_startup_threads_serve(call);
    return verdict.action == CX_REFUSE ? cx_pass_if(may_learn_pid(startup, call)) : verdict;
  }
  if (startup->may_use_channels || (startup->may_make_pipes && only_sets_up_pipe(call))) {
    struct cx_verdict verdict = cx_startup_channels_serve(call);
    startup->used_channels |= verdict.action != CX_REFUSE;
    if (verdict.action != CX_REFUSE) return verdict;
  }
  if (call->effects & CX_ON_SIGNALS) return cx_loan_serve(call);
  if (call->effects & CX_MAPS) return cx_pass_if(is_safe_for_memory(call));
  if (call->effects & ON_FILES) return on_files(call);
  if (call->effects & CX_READS_RANDOM) return cx_pass_if(may_draw(startup, call));
  return cx_pass_if(!(call->effects & ON_CHANNELS));
}

static struct cx_verdict on_call(const struct cx_call *call) {
  struct cx_startup *startup = cx_state()->startup;
  struct cx_verdict verdict =
      startup->calls < startup->call_limit ? serve(startup, call) : CX_REFUSED;
  startup->calls += verdict.action != CX_REFUSE;
  return verdict;
}

/* Freezing needs a frame, so a call that a hook has refused goes on to trap. */
static void end(const struct cx_call *call, ucontext_t *frame) {
  struct cx_state *state = cx_state();
  if (!call) cx_exit_now(1); /* what a signal has done cannot be skipped */
  if (call->number == CX_FAULT && cx_startup_serve_fault(frame)) return;
  if (!state->dispatch.must_end) state->startup->stop = *call;
  state->dispatch.must_end = true;
  if (!frame) return;
  struct cx_startup *startup = state->startup;
  struct cx_call stop = startup->stop;
  if (cx_startup_switch_threads(&stop, frame,
                                startup->may_be_personal && startup->calls < startup->call_limit)) {
    state->dispatch.must_end = false;
    return;
  }
  startup->stop = stop;
  startup->ended_at = cpu_micros();
  if (!cx_early_input_let_go()) cx_exit_now(1);
  cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_OFF);
  state->policy = NULL;
  state->dispatch.is_on = state->dispatch.selector = false;
  const char *name = cx_call_name(call->number);
  if (call->number == CX_FAULT) name = "a fault";
  if (cx_startup_free_clocks(frame)) {
    name = "reading the clock";
    state->startup->stop.effects = CX_READS_CLOCK;
  }
  if (CX_FRAME_PC(frame) == (uintptr_t)cx_knock_end) name = (const char *)call->arg[0];
  cx_freeze_at(frame, name ? name : "an unknown call");
}

const struct cx_policy cx_startup_policy = {CX_READS_RANDOM | ON_FILES | ON_CHANNELS | CX_MAPS |
                                                CX_ON_SIGNALS | CX_SETS_UMASK | OF_THREADS,
                                            on_call, end};

bool cx_startup_begin(const struct cx_trace *trace) {
  struct cx_startup *startup = CX_CREATE(startup);
  if (!startup) return false;
  startup->call_limit = trace->call_limit;
  startup->may_be_personal = trace->may_be_personal;
  startup->may_draw = trace->with_random_bytes;
  cx_startup_files_begin(&startup->files, &trace->input);
  startup->files.admits_random_device = cx_is_seeded();
  CX_EACH_FD(fd) if (fd->number <= 2) fd->now.ops = &standard_stream;
  startup->may_make_pipes = cx_startup_channels_begin();
  startup->may_use_channels = trace->with_channels && startup->may_make_pipes;
  return true;
}

void cx_startup_set_out(void) { cx_state()->startup->began_at = cpu_micros(); }

bool cx_startup_is_tracing(void) { return cx_state()->policy == &cx_startup_policy; }

void cx_startup_stop(const char *why) { cx_knock((long)why); }

bool cx_startup_used_channels(void) { return cx_state()->startup->used_channels; }

unsigned cx_startup_calls(void) { return cx_state()->startup ? cx_state()->startup->calls : 0; }

int64_t cx_startup_micros(void) {
  const struct cx_startup *startup = cx_state()->startup;
  return startup && startup->began_at ? startup->ended_at - startup->began_at : 0;
}

static int64_t micros_since(int64_t moment) {
  return moment ? cx_state()->startup->ended_at - moment : -1;
}

int64_t cx_startup_micros_since_pid(void) {
  return micros_since(cx_state()->startup->learnt_pid_at);
}

int64_t cx_startup_micros_since_drawing(void) { return micros_since(cx_state()->startup->drew_at); }

const char *cx_startup_must_end_sooner(unsigned *call_limit) {
  enum { WORTH_A_REAL_FILE = 500 }; /* microseconds */
  const struct cx_startup *startup = cx_state()->startup;
  if (startup->passing_count) {
    *call_limit = startup->passing_since;
    return "it would hold a socket or /proc/self/maps open";
  }
  if (!startup->writing_micros || cpu_micros() - startup->writing_micros > WORTH_A_REAL_FILE)
    return NULL;
  *call_limit = startup->writing_since;
  return "it would hold an output file that is quicker kept in memory";
}

void cx_append_startup_stop(char *buffer, size_t size) {
  static const struct {
    uint32_t effects;
    const char *words;
  } meanings[] = {
      {CX_READS_CLOCK | CX_READS_USAGE,
       "reads the clock; with CLOSUREX_SEED that would not matter"},
      {CX_READS_RANDOM, "asks for random bytes; with CLOSUREX_SEED that would not matter"},
      {CX_READS_PID, "asks for its process id"},
      {CX_STARTS_TASK, "starts a thread or a child"},
      {CX_SETS_TIMER, "sets a timer"}};
  const struct cx_startup *startup = cx_state()->startup;
  const struct cx_call *call = startup ? &startup->stop : NULL;
  char path[256] = "";
  struct stat file = {0};
  if (!call || !call->effects) return;
  if (cx_early_input() && call->effects & (CX_ON_FD | CX_MAPS) &&
      (int)call->arg[call->number == SYS_mmap ? 4 : 0] == cx_early_input()->number)
    return;
  for (size_t i = 0; i < CX_COUNT(meanings); i++)
    if (call->effects & meanings[i].effects) {
      cx_append(buffer, size, "before it reads its input, the program %s", meanings[i].words);
      return;
    }
  cx_peek_path(call, path, sizeof path);
  if (*path)
    cx_sys(stat, path, &file);
  else if (call->effects & CX_ON_FD)
    cx_sys(fstat, call->arg[0], &file);
  if (cx_same_file(&file, &startup->files.input) || !cx_call_name(call->number)) return;
  cx_append(buffer, size, "before it reads its input, the program ");
  if (*path)
    cx_append(buffer, size, call->effects & CX_READS_PATH ? "uses %s" : "changes %s", path);
  else
    cx_append(buffer, size, "calls %s", cx_call_name(call->number));
}

bool cx_startup_is_current(unsigned *call_limit) {
  struct cx_startup *startup = cx_state()->startup;
  const struct cx_startup_file *file = startup ? cx_startup_files_changed(&startup->files) : NULL;
  if (file) *call_limit = file->call;
  return !file;
}

bool cx_startup_hold_output(int fd, const void *data, size_t size) {
  return cx_output_hold(&cx_state()->startup->output, fd, data, size);
}

void cx_startup_replay_output(void) {
  if (cx_state()->startup) cx_output_write(&cx_state()->startup->output);
}
