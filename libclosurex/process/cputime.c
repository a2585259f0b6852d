/* CPU time and resource usage, which must count from the start of each run. The kernel's counts
 * cannot be reset, so what earlier runs used is taken off its answers. */
#include <sys/times.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/core/threads.h"

enum {
  MICROS_PER_TICK = 10000,
  /* Under RLIMIT_CPU, whose unit is the second, a run may start with this much already spent. */
  TOLERATED_MICROS = 50000,
  TOLERATED_PEAK_KB = 256,
};

/* A clock id below zero holds ~pid << 3, a bit for "thread", and the kind of time. */
enum { PER_THREAD = 4, CLOCK_KIND = 3, NOT_CPU_TIME = 3 };

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum { MINFLT = 7, CMINFLT, MAJFLT, CMAJFLT, UTIME, STIME, CUTIME, CSTIME, FIELDS };

static struct cx_usage *usage(void) { return &cx_state()->shared->usage; }

static int64_t micros_in(struct timeval time) { return time.tv_sec * 1000000 + time.tv_usec; }

static struct timeval as_timeval(int64_t micros) {
  return (struct timeval){CX_MAX(micros, 0) / 1000000, CX_MAX(micros, 0) % 1000000};
}

static int64_t micros_of(const struct rusage *used) {
  return micros_in(used->ru_utime) + micros_in(used->ru_stime);
}

/* ---- Between runs ---- */

static void reset_peak(void) {
  long fd = cx_open("/proc/self/clear_refs", O_WRONLY);
  cx_sys(write, fd, "5", 1);
  cx_sys(close, fd);
  cx_sys(getrusage, RUSAGE_SELF, &usage()->process);
  usage()->floor_kb = usage()->process.ru_maxrss - usage()->spare_kb;
}

static struct cx_outcome restore(void) {
  struct cx_usage *start = usage();
  if (!start->used) start->has_cpu_limit = cx_limit(RLIMIT_CPU) != RLIM_INFINITY;
  start->used = true;
  start->peak_kb = 0;
  start->process = cx_state()->run.usage;
  if (!start->floor_kb ||
      start->process.ru_maxrss - start->spare_kb > start->floor_kb + TOLERATED_PEAK_KB)
    reset_peak();
  start->had_threads |= cx_noted(CX_NOTE_THREAD);
  if (!start->had_threads)
    start->thread = cx_state()->run.usage;
  else if (cx_state()->run.is_usage_due)
    cx_sys(getrusage, RUSAGE_THREAD, &start->thread);
  if (cx_noted(CX_NOTE_CHILD)) cx_sys(getrusage, RUSAGE_CHILDREN, &start->children);
  return start->has_cpu_limit && micros_of(&start->process) -
                                         cx_state()->carried_micros * cx_state()->is_personal >=
                                     TOLERATED_MICROS
             ? cx_must_replace(CX_CAUSE_CPU_LIMIT)
             : CX_OK;
}

static void recover(void) { *usage() = (struct cx_usage){0}; }

/* ---- The keeper reads in /proc what a hook gets from the call itself ---- */

/* Negative if the kernel does not say. */
static int64_t remote_thread_micros(pid_t id) {
  char name[40], text[64];
  const char *at = text;
  cx_format(name, "task/%d/schedstat", id);
  return cx_read_file(cx_runner_file(name).text, text, sizeof text) > 0
             ? (int64_t)cx_parse(&at, 10) / 1000
             : -1;
}

static int64_t remote_micros(int who) {
  bool has_threads = usage()->had_threads || cx_noted(CX_NOTE_THREAD);
  int64_t own = who == RUSAGE_THREAD && has_threads
                    ? remote_thread_micros(cx_state()->shared->main_thread)
                    : -1;
  return own >= 0 ? own : cx_clock(cx_cpu_clock(cx_runner(), false));
}

/* Its split between user and system time is too coarse for one run; all counts as the user's. */
static struct rusage remote_usage(int who, const struct rusage *start) {
  char text[1024];
  int64_t fields[FIELDS];
  long length = cx_read_file(cx_runner_file("stat").text, text, sizeof text);
  const char *at = text + CX_MAX(length, 0);
  while (at > text && *at != ')') at--;
  for (int i = 0; i < FIELDS; i++) {
    while (*at && *at != ' ') at++;
    fields[i] = (int64_t)cx_parse(&at, 10);
  }
  bool children = who == RUSAGE_CHILDREN;
  int64_t micros =
      children ? (fields[CUTIME] + fields[CSTIME]) * MICROS_PER_TICK : remote_micros(who);
  struct rusage now = *start;
  now.ru_utime = as_timeval(micros - micros_in(start->ru_stime));
  now.ru_minflt = fields[children ? CMINFLT : MINFLT];
  now.ru_majflt = fields[children ? CMAJFLT : MAJFLT];
  if (!children) now.ru_maxrss = cx_status_number(cx_runner(), "VmHWM:", 0);
  return now;
}

/* ---- Answers ---- */

static const struct rusage *start_of(int who) {
  return who == RUSAGE_CHILDREN ? &usage()->children
         : who == RUSAGE_THREAD ? &usage()->thread
                                : &usage()->process;
}

static int64_t carried(int who) {
  bool has_it = cx_state()->is_personal && !usage()->used;
  if (who == RUSAGE_CHILDREN || has_it) return 0;
  return who == RUSAGE_THREAD ? cx_state()->carried_thread_micros : cx_state()->carried_micros;
}

static void make_own(struct rusage *now, int who) {
  const struct rusage *start = start_of(who);
  now->ru_utime = as_timeval(micros_in(now->ru_utime) - micros_in(start->ru_utime) + carried(who));
  now->ru_stime = as_timeval(micros_in(now->ru_stime) - micros_in(start->ru_stime));
  now->ru_minflt -= start->ru_minflt;
  now->ru_majflt -= start->ru_majflt;
  now->ru_inblock -= start->ru_inblock;
  now->ru_oublock -= start->ru_oublock;
  now->ru_nvcsw -= start->ru_nvcsw;
  now->ru_nivcsw -= start->ru_nivcsw;
  if (who != RUSAGE_CHILDREN)
    now->ru_maxrss = usage()->peak_kb =
        CX_MAX(usage()->peak_kb, now->ru_maxrss - usage()->spare_kb);
  else if (!cx_noted(CX_NOTE_CHILD))
    now->ru_maxrss = 0;
}

static struct rusage own_usage(const struct cx_call *call, int who) {
  struct rusage now = {0};
  if (call->reported)
    now = remote_usage(who, start_of(who));
  else
    cx_sys(getrusage, who, &now);
  make_own(&now, who);
  return now;
}

/* A hook has made the call, and so knows that the address is good. */
static struct cx_verdict give(const struct cx_call *call, uintptr_t address, const void *data,
                              size_t size, long result) {
  long error = call->reported ? cx_poke(address, data, size) : 0;
  if (!call->reported) cx_copy((void *)address, data, size);
  return error && error != -EFAULT ? CX_REFUSED : cx_answer(error ? error : result);
}

static const struct cx_thread *kept_caller(const struct cx_call *call) {
  if (call->caller != CX_KEPT_THREAD) return NULL;
  return cx_kept_thread(call->reported ? call->reported : (pid_t)cx_sys(gettid));
}

static struct cx_verdict answer_clock(const struct cx_call *call) {
  int clock = (int)call->arg[0];
  bool is_thread = clock < 0 ? clock & PER_THREAD : clock == CLOCK_THREAD_CPUTIME_ID;
  pid_t whose = clock < 0 ? ~(clock >> 3) : 0;
  bool is_ours = whose ? whose == (is_thread ? cx_state()->shared->main_thread : cx_runner())
                       : !is_thread || call->caller == CX_MAIN_THREAD;
  const struct cx_thread *kept = !is_thread ? NULL
                                 : whose    ? cx_kept_thread(whose)
                                            : kept_caller(call);
  if (!(is_ours || kept) || (clock < 0 && (clock & CLOCK_KIND) == NOT_CPU_TIME)) return CX_PASSED;
  int who = is_thread ? RUSAGE_THREAD : RUSAGE_SELF;
  long result = call->reported ? 0 : cx_make_call(call);
  if (result < 0) return cx_answer(result);
  const struct timespec *raw = (const void *)call->arg[1];
  int64_t nanos = !call->reported
                      ? raw->tv_sec * 1000000000 + raw->tv_nsec
                      : (kept ? remote_thread_micros(kept->id) : remote_micros(who)) * 1000;
  nanos += kept ? -kept->earlier_nanos : (carried(who) - micros_of(start_of(who))) * 1000;
  nanos = CX_MAX(nanos, 0);
  struct timespec time = {nanos / 1000000000, nanos % 1000000000};
  return give(call, call->arg[1], &time, sizeof time, 0);
}

static struct cx_verdict answer_kept_thread(const struct cx_call *call,
                                            const struct cx_thread *thread) {
  struct rusage now = {0};
  long result = call->reported ? 0 : cx_make_call(call);
  if (result < 0) return cx_answer(result);
  if (!call->reported) now = *(const struct rusage *)call->arg[1];
  int64_t micros = call->reported ? remote_thread_micros(thread->id) : micros_of(&now);
  now.ru_utime = as_timeval(micros - thread->earlier_nanos / 1000);
  now.ru_stime = as_timeval(0);
  return give(call, call->arg[1], &now, sizeof now, 0);
}

static struct cx_verdict answer_getrusage(const struct cx_call *call) {
  int who = (int)call->arg[0];
  if (who == RUSAGE_THREAD && kept_caller(call)) return answer_kept_thread(call, kept_caller(call));
  if (who != RUSAGE_SELF && who != RUSAGE_CHILDREN &&
      (who != RUSAGE_THREAD || call->caller != CX_MAIN_THREAD))
    return CX_PASSED;
  if (call->reported) {
    struct rusage now = own_usage(call, who);
    return give(call, call->arg[1], &now, sizeof now, 0);
  }
  long result = cx_make_call(call);
  if (result == 0) make_own((struct rusage *)call->arg[1], who);
  return cx_answer(result);
}

static struct cx_verdict answer_times(const struct cx_call *call) {
  if (!call->arg[0]) return CX_PASSED;
  long result = cx_sys(times, call->reported ? 0 : call->arg[0]);
  if (result == -EFAULT) return cx_answer(result);
  struct rusage own = own_usage(call, RUSAGE_SELF), children = own_usage(call, RUSAGE_CHILDREN);
  struct tms ticks = {micros_in(own.ru_utime) / MICROS_PER_TICK,
                      micros_in(own.ru_stime) / MICROS_PER_TICK,
                      micros_in(children.ru_utime) / MICROS_PER_TICK,
                      micros_in(children.ru_stime) / MICROS_PER_TICK};
  return give(call, call->arg[0], &ticks, sizeof ticks, result);
}

/* The kernel holds the limit against the runner's whole life, so add what is already spent. */
static struct cx_verdict answer_limit(const struct cx_call *call) {
  bool is_prlimit = call->number == SYS_prlimit64;
  int64_t spent = micros_of(&usage()->process);
  struct rlimit limit = {0}, old = {0};
  if (!call->reported) return CX_REFUSED;
  cx_retire(cx_must_replace(CX_CAUSE_CPU_LIMIT));
  if (spent < TOLERATED_MICROS) return CX_PASSED;
  long error = cx_peek(&limit, call->arg[is_prlimit ? 2 : 1], sizeof limit);
  if (error) return cx_pass_if(error == -EFAULT);
  rlim_t extra = (spent + 999999) / 1000000;
  if (limit.rlim_cur < RLIM_INFINITY - extra) limit.rlim_cur += extra;
  if (limit.rlim_max < RLIM_INFINITY - extra) limit.rlim_max += extra;
  long result = cx_sys(prlimit64, cx_runner(), RLIMIT_CPU, &limit, &old);
  return result == 0 && is_prlimit && call->arg[3] ? give(call, call->arg[3], &old, sizeof old, 0)
                                                   : cx_answer(result);
}

static bool sets_cpu_limit(const struct cx_call *call) {
  pid_t whose = (pid_t)call->arg[0];
  if (call->number == SYS_setrlimit) return (int)call->arg[0] == RLIMIT_CPU;
  return call->number == SYS_prlimit64 && (int)call->arg[1] == RLIMIT_CPU &&
         (!whose || whose == cx_runner());
}

static struct cx_verdict on_call(const struct cx_call *call) {
  if (call->effects & CX_SETS_ATTRIBUTE)
    return sets_cpu_limit(call) ? answer_limit(call) : CX_PASSED;
  usage()->is_asked_for = true;
  if (call->reported && !usage()->used) return CX_PASSED; /* it may not reach the memory */
  if (call->number == SYS_times) return answer_times(call);
  return call->number == SYS_getrusage ? answer_getrusage(call) : answer_clock(call);
}

const struct cx_kind cx_cputime_kind = {CX_READS_USAGE | CX_SETS_ATTRIBUTE, .on_call = on_call,
                                        .restore = restore, .recover = recover};
