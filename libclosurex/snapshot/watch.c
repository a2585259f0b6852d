/* See watch.h. */
#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/core/threads.h"
#include "libclosurex/intercept/intercept.h"
#include "libclosurex/memory/room.h"
#include "libclosurex/memory/store.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/process.h"
#include "libclosurex/snapshot/supervisor.h"
#include "libclosurex/snapshot/watch.h"

struct cx_outcome cx_watch_start(int listener) {
  long made = cx_state()->supervisor ? cx_supervisor_hand_over() : cx_filter_install(0, false);
  if (!cx_replace_hidden_fd(listener, made))
    return cx_need("installing a seccomp filter with a listener", made < 0 ? made : -EMFILE);
  long result = cx_sys(ioctl, listener, SECCOMP_IOCTL_NOTIF_RECV, NULL);
  if (result == -EFAULT) result = cx_sys(ioctl, listener, SECCOMP_IOCTL_NOTIF_SEND, NULL);
  if (result != -EFAULT)
    return cx_need("the seccomp listener's ioctl", result < 0 ? result : -EINVAL);
  cx_filter_wake_at_once(listener);
  return CX_OK;
}

void cx_watch_measure(void) {
  enum { SAMPLES = 3, CALLS = 4 };
  int64_t quickest = INT64_MAX, *nanos = &cx_state()->shared->counters.watched_call_nanos;
  for (int i = 0; i < SAMPLES && !*nanos; i++) {
    int64_t start = cx_micros();
    for (int j = 0; j < CALLS; j++) cx_ask_keeper(CX_ASK_NOTHING);
    quickest = CX_MIN(quickest, cx_micros() - start + 1);
  }
  if (!*nanos) *nanos = CX_MIN(quickest * 1000 / CALLS, 30000);
}

static void check_runner(void) {
  char maps[8];
  CX_EACH_KIND(kind) if (kind->check) kind->check();
  /* A runner that the fuzzer has just killed differs in everything. */
  const char *difference = cx_state()->shared->difference;
  if (*difference && cx_read_file(cx_runner_file("maps").text, maps, sizeof maps) > 0)
    cx_retire((struct cx_outcome){CX_FAIL, .what = difference});
}

static bool answer_request(long request) {
  switch (request) {
  case CX_ASK_CLEAN_PAGES: return cx_store_answer();
  case CX_ASK_USED_PAGES: return cx_store_list_used();
  case CX_ASK_NO_ORPHANS: return cx_tasks_no_orphans();
  case CX_ASK_CHECK: check_runner(); return true;
  default: return true;
  }
}

static struct cx_verdict judge(const struct seccomp_notif *report) {
  struct cx_call call = {.number = report->data.arch == CX_AUDIT_ARCH ? report->data.nr : -1,
                         .reported = (pid_t)report->pid};
  cx_copy(call.arg, report->data.args, sizeof call.arg);
  if (call.reported != cx_state()->shared->main_thread)
    call.caller = cx_kept_thread(call.reported)                       ? CX_KEPT_THREAD
                  : cx_sys(tgkill, cx_runner(), call.reported, 0) < 0 ? CX_DESCENDANT
                                                                      : CX_OTHER_THREAD;
  else if (report->data.instruction_pointer == (uintptr_t)cx_knock_end)
    return cx_answer(answer_request((long)call.arg[0]));
  struct cx_counters *counters = &cx_state()->shared->counters;
  bool is_extra = !(cx_effects(&call) & cx_supervised_effects()); /* a forked run would not wait */
  counters->watched_calls += is_extra;
  if ((size_t)call.number < CX_COUNT(counters->watched)) counters->watched[call.number] += is_extra;
  struct cx_verdict verdict = cx_route(&call);
  if (verdict.action == CX_REFUSE && call.effects & CX_MAPS)
    cx_retire(cx_too_little_room());
  else if (verdict.action == CX_REFUSE)
    cx_retire((struct cx_outcome){CX_FORK, (int)call.number, 0,
                                  "in a way that cannot be served in place",
                                  "leave that call out of the build for fuzzing"});
  return verdict;
}

void cx_watch_answer(int listener) {
  struct seccomp_notif report = {0};
  if (cx_sys(ioctl, listener, SECCOMP_IOCTL_NOTIF_RECV, &report) < 0) return;
  struct cx_verdict verdict = judge(&report);
  if (cx_runner_outcome().action >= CX_FORK) {
    cx_sys(kill, report.pid, SIGKILL);
    cx_sys(kill, cx_runner(), SIGKILL);
  } else {
    cx_filter_reply(listener, report.id, verdict);
  }
}

void cx_watch_wave_on(int listener) {
  struct seccomp_notif report = {0};
  if (cx_sys(ioctl, listener, SECCOMP_IOCTL_NOTIF_RECV, &report) < 0) return;
  cx_filter_reply(listener, report.id, CX_PASSED);
}
