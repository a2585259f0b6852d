/* Over the pipes, a request is answered by a pid and then a wait status. Sending the pid wakes the
 * fuzzer for nothing, so a runner sends both at the end, in one call. Only a run that lasts needs
 * the fuzzer's timer, and for that one the keeper sends the pid.
 *
 * A flag set after a write could be lost to a kill. So the kernel records each step, in the call
 * that takes it: read() fills in `request`, and sendfile() moves `sent` on. */
#include <linux/futex.h>
#include <poll.h>
#include <sys/wait.h>

#include "afl-plugin/runtime/afl/afl.h"

#define NO_REQUEST UINT32_MAX

enum { NOTHING_SENT = 0, PID_SENT = 4, ALL_SENT = 8 };
enum { PID_UNCLAIMED, PID_ON_OFFER, PID_TAKEN };
enum { FUTEX_IDLE, FUTEX_RUN, FUTEX_DONE, FUTEX_EXITED };

struct progress {
  int32_t answer[2]; /* the pid and the status: the first bytes of the file */
  volatile uint32_t request;
  volatile off_t sent;
  volatile enum { WAITING, RUNNING, ENDED } stage;
  atomic_int pid_claim;
};

struct wire {
  struct progress *progress;
  int control, status, file;
  bool wants_pid_first;
  int crash_status; /* AFL_CRASH_EXITCODE, or -1 */
  _Atomic uint32_t *futex;
  pid_t pid;
};

static struct wire *wire(void) { return afl()->wire; }

int fuzzer_crash_status(const struct fuzzer *fuzzer) {
  const char *text = cx_variable(fuzzer->environment, "AFL_CRASH_EXITCODE");
  if (!text) return -1;
  int sign = *text == '-' ? -1 : 1;
  text += sign < 0;
  return sign * (int)cx_parse(&text, 10) & 0xff;
}

/* Checks that sendfile() works between a memory file and a pipe, and moves the offset. */
static long try_sending(int file) {
  int ends[2] = {-1, -1};
  off_t offset = 0;
  long result = cx_sys(pipe2, ends, 0);
  if (result < 0) return result;
  result = cx_sys(sendfile, ends[1], file, &offset, ALL_SENT);
  cx_sys(close, ends[0]);
  cx_sys(close, ends[1]);
  return result < 0 ? result : offset == ALL_SENT ? 0 : -EINVAL;
}

struct cx_outcome wire_prepare(void) {
  struct wire *self = afl()->wire = cx_allocate(sizeof *self, false);
  void *page = cx_allocate(CX_PAGE, true);
  if (!self || !page) return cx_need_memory(false);
  self->crash_status = fuzzer_crash_status(&afl()->fuzzer);
  /* Such a mutator sends the input only once the fuzzer has the pid. */
  self->wants_pid_first = !cx_uses(CX_LATE_PID) || afl_variable("AFL_CUSTOM_MUTATOR_LATE_SEND");
  self->control = (int)cx_hide_fd(cx_sys(dup, AFL_CONTROL_FD));
  self->status = (int)cx_hide_fd(cx_sys(dup, AFL_STATUS_FD));
  if (self->control < 0 || self->status < 0)
    return cx_must_fork("hiding a descriptor", -EMFILE, "raise ulimit -n");
  if (cx_limit(RLIMIT_FSIZE) < CX_LEAST_PAGE)
    return cx_must_fork("making a memory file", -EFBIG, "raise ulimit -f");
  long result = self->file = (int)cx_hide_fd(cx_sys(memfd_create, "closurex", 0));
  if (result >= 0) result = cx_sys(ftruncate, self->file, CX_LEAST_PAGE);
  if (result >= 0)
    result = cx_sys(mmap, page, CX_PAGE, CX_READ_WRITE, MAP_SHARED | MAP_FIXED, self->file, 0);
  CX_TRY(cx_need("memfd_create", result));
  self->progress = page;
  CX_TRY(cx_need("sendfile", try_sending(self->file)));
  CX_TRY(cx_need("poll", cx_sys(poll, &(struct pollfd){.fd = -1}, 1, 0)));
  result = cx_take_signal(0, 0);
  return cx_need("rt_sigtimedwait", result == -EAGAIN ? 0 : result);
}

void wire_adopt_request(void) {
  if (&__afl_child_sync) wire()->futex = (_Atomic uint32_t *)__afl_child_sync;
  if (wire()->futex) *wire()->futex = FUTEX_IDLE;
  wire()->progress->request = 0;
}

bool wire_uses_futex(void) { return wire()->futex; }

bool wire_has_request(void) { return wire()->progress->request != NO_REQUEST; }

bool wire_is_readable(int millis) {
  struct pollfd control = {wire()->control, POLLIN, 0};
  return wire_has_request() || cx_sys(poll, &control, 1, millis) > 0;
}

bool wire_fuzzer_is_gone(void) {
  struct pollfd status = {wire()->status, 0, 0};
  return cx_sys(poll, &status, 1, 0) > 0;
}

static void wake_fuzzer(void) { cx_sys(futex, wire()->futex, FUTEX_WAKE, INT32_MAX); }

/* Under the futex protocol only a runner's first request comes by pipe. */
static bool await_by_futex(void) {
  uint32_t word = FUTEX_DONE;
  while ((word = *wire()->futex) == FUTEX_DONE)
    cx_sys(futex, wire()->futex, FUTEX_WAIT, FUTEX_DONE, NULL);
  if (word == FUTEX_EXITED) cx_exit_now(0);
  return true;
}

bool wire_await_request(void) {
  struct wire *self = wire();
  if (self->futex && self->pid) return await_by_futex();
  if (wire_has_request()) return true;
  long count = 0;
  do count = cx_sys(read, self->control, &self->progress->request, sizeof(uint32_t));
  while (count == -EINTR);
  if (self->futex) *self->futex = FUTEX_IDLE;
  return count == sizeof(uint32_t);
}

bool wire_follows_timeout(void) { return !wire()->futex && wire()->progress->request; }

static void send_up_to(off_t end) {
  struct progress *progress = wire()->progress;
  for (off_t left = 0; (left = end - progress->sent) > 0;) {
    long count = cx_sys(sendfile, wire()->status, wire()->file, &progress->sent, left);
    /* No second look at `sent`: once the keeper has sent the pid, the runner may reset it. */
    if (count == left) return;
    if (count <= 0 && count != -EINTR) return; /* the fuzzer is gone, as the next read will show */
  }
}

static void start_afresh(struct progress *progress) {
  progress->request = NO_REQUEST; /* first: while it stands, `sent` tells that it was answered */
  progress->sent = NOTHING_SENT;
  progress->stage = WAITING;
  progress->pid_claim = PID_UNCLAIMED;
}

void wire_announce(pid_t pid) {
  if (wire_has_announced()) return;
  wire()->progress->answer[0] = pid;
  send_up_to(PID_SENT);
}

bool wire_has_announced(void) { return wire()->progress->sent >= PID_SENT; }

bool wire_wants_pid_first(void) { return wire()->futex || wire()->wants_pid_first; }

void wire_run_begins(void) {
  struct wire *self = wire();
  if (!self->pid) self->pid = (pid_t)cx_sys(getpid);
  self->progress->stage = RUNNING;
  if (wire_wants_pid_first())
    wire_announce(self->pid);
  else
    atomic_store_explicit(&self->progress->pid_claim, PID_ON_OFFER, memory_order_release);
}

void wire_announce_if_running(pid_t pid) {
  int offered = PID_ON_OFFER;
  if (atomic_compare_exchange_strong(&wire()->progress->pid_claim, &offered, PID_TAKEN))
    wire_announce(pid);
}

void wire_run_ends(int exit_status) {
  wire()->progress->answer[1] = exit_status << 8;
  wire()->progress->stage = ENDED;
}

bool wire_is_crash(int wait_status) {
  int status = WEXITSTATUS(wait_status);
  return WIFSIGNALED(wait_status) ||
         (WIFEXITED(wait_status) && (status == AFL_LSAN_STATUS || status == AFL_MSAN_STATUS ||
                                     status == wire()->crash_status));
}

static bool report_by_futex(struct progress *progress) {
  /* DONE means "no crash", so a status that the fuzzer takes for one must come by pipe. */
  if (wire_is_crash(progress->answer[1])) return false;
  uint32_t word = *wire()->futex;
  progress->stage = WAITING;
  if (word == FUTEX_EXITED || !atomic_compare_exchange_strong(wire()->futex, &word, FUTEX_DONE))
    return false;
  wake_fuzzer();
  return true;
}

bool wire_report(void) {
  struct progress *progress = wire()->progress;
  if (wire()->futex) return report_by_futex(progress);
  if (atomic_exchange(&progress->pid_claim, PID_UNCLAIMED) == PID_TAKEN)
    while (!wire_has_announced()) cx_sleep(1); /* the keeper is about to send it */
  else
    progress->answer[0] = wire()->pid;
  send_up_to(ALL_SENT);
  start_afresh(progress);
  return true;
}

void wire_answer(pid_t pid, int wait_status) {
  struct wire *self = wire();
  if (!wire_has_announced()) self->progress->answer[0] = pid;
  self->progress->answer[1] = wait_status;
  send_up_to(ALL_SENT);
  start_afresh(self->progress);
  if (!self->futex) return;
  *self->futex = FUTEX_EXITED;
  wake_fuzzer();
}

bool wire_settle(pid_t pid, int wait_status) {
  struct progress *progress = wire()->progress;
  if (!wire_has_request() || progress->sent == ALL_SENT) {
    start_afresh(progress);
    return false;
  }
  if (progress->stage == WAITING && !wire_has_announced()) return false;
  wire_answer(pid, progress->stage == ENDED ? progress->answer[1] : wait_status);
  return true;
}

void wire_take_back(void) {
  wire()->progress->stage = WAITING;
  wire()->progress->pid_claim = PID_UNCLAIMED;
}
