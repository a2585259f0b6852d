/* The kernel's counts cannot be reset, so the keeper answers for it, less what earlier runs used.
 */
#include <sys/times.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/process/process.h"

enum {
  MICROS_PER_TICK = 10000,
  /* Under RLIMIT_CPU, whose unit is the second, a run may start with this much already spent. */
  TOLERATED_MICROS = 50000,
};

/* A clock id below zero holds ~pid << 3, a bit for "thread", and the kind of time. */
enum { PER_THREAD = 4, CLOCK_KIND = 3, SCHEDULER_TIME = 2, NOT_CPU_TIME = 3 };

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum { MINFLT = 7, CMINFLT, MAJFLT, CMAJFLT, UTIME, STIME, CUTIME, CSTIME, RSS = 21, FIELDS };

static int64_t micros_of(const struct rusage *usage) {
  return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000 + usage->ru_utime.tv_usec +
         usage->ru_stime.tv_usec;
}

static struct cx_outcome restore(void) {
  const struct rusage *thread = &cx_state()->run.usage;
  struct cx_usage *usage = &cx_state()->shared->usage;
  if (!usage->used) usage->has_cpu_limit = cx_limit(RLIMIT_CPU) != RLIM_INFINITY;
  usage->used = true;
  usage->thread = *thread;
  usage->had_threads |= cx_noted(CX_NOTE_THREAD);
  if (usage->had_threads) cx_sys(getrusage, RUSAGE_SELF, &usage->process);
  if (cx_noted(CX_NOTE_CHILD)) {
    usage->had_children = true;
    cx_sys(getrusage, RUSAGE_CHILDREN, &usage->children);
  }
  return !usage->has_cpu_limit ||
                 micros_of(usage->had_threads ? &usage->process : thread) < TOLERATED_MICROS
             ? CX_OK
             : cx_must_replace(CX_CAUSE_CPU_LIMIT);
}

static const struct rusage *process_start(void) {
  const struct cx_usage *usage = &cx_state()->shared->usage;
  return usage->had_threads ? &usage->process : &usage->thread;
}

clock_t cx_cputime_clock(void) {
  struct timespec now = {0};
  if (cx_in_run())
    return CX_MAX(cx_clock(CLOCK_PROCESS_CPUTIME_ID) - micros_of(process_start()), 0);
  struct cx_call call = {.number = SYS_clock_gettime, {CLOCK_PROCESS_CPUTIME_ID, (uintptr_t)&now}};
  if (cx_program_call(&call) < 0) return -1;
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int64_t process_micros(void) {
  clockid_t clock = (clockid_t)(~(unsigned)cx_runner() << 3 | SCHEDULER_TIME);
  return CX_MAX(cx_clock(clock) - micros_of(process_start()), 0);
}

static int64_t main_thread_micros(void) {
  char text[64];
  const char *at = text;
  if (!cx_noted(CX_NOTE_THREAD) ||
      cx_read_file(cx_runner_file("schedstat").text, text, sizeof text) <= 0)
    return process_micros();
  return CX_MAX((int64_t)cx_parse(&at, 10) / 1000 - micros_of(&cx_state()->shared->usage.thread),
                0);
}

static void read_fields(int64_t fields[FIELDS]) {
  char text[1024];
  const char *at = text + CX_MAX(cx_read_file(cx_runner_file("stat").text, text, sizeof text), 0);
  while (at > text && *at != ')') at--;
  for (int i = 0; i < FIELDS; i++) {
    while (*at && *at != ' ') at++;
    fields[i] = (int64_t)cx_parse(&at, 10);
  }
}

static int64_t children_micros(const int64_t fields[FIELDS]) {
  int64_t before = micros_of(&cx_state()->shared->usage.children);
  return cx_noted(CX_NOTE_CHILD)
             ? CX_MAX((fields[CUTIME] + fields[CSTIME]) * MICROS_PER_TICK - before, 0)
             : 0;
}

static struct cx_verdict give(uintptr_t address, const void *data, size_t size) {
  long error = cx_poke(address, data, size);
  return error && error != -EFAULT ? CX_REFUSED : cx_answer(error);
}

static struct cx_verdict answer_clock(const struct cx_call *call) {
  int clock = (int)call->arg[0];
  pid_t whose = clock < 0 ? ~(clock >> 3) : 0;
  bool thread = clock < 0 ? clock & PER_THREAD : clock == CLOCK_THREAD_CPUTIME_ID;
  if (!whose) whose = thread ? call->reported : cx_runner();
  if (whose != cx_runner() || (clock < 0 && (clock & CLOCK_KIND) == NOT_CPU_TIME)) return CX_PASSED;
  int64_t micros = thread ? main_thread_micros() : process_micros();
  struct timespec time = {micros / 1000000, micros % 1000000 * 1000};
  return give(call->arg[1], &time, sizeof time);
}

/* The split between user and system time is too coarse for one run; all counts as the user's. */
static struct cx_verdict answer_getrusage(const struct cx_call *call) {
  const struct cx_usage *usage = &cx_state()->shared->usage;
  int who = (int)call->arg[0];
  bool children = who == RUSAGE_CHILDREN;
  if (children ? !usage->had_children
               : who != RUSAGE_SELF && (who != RUSAGE_THREAD || call->caller != CX_MAIN_THREAD))
    return CX_PASSED;
  int64_t fields[FIELDS];
  read_fields(fields);
  int64_t micros = children             ? children_micros(fields)
                   : who == RUSAGE_SELF ? process_micros()
                                        : main_thread_micros();
  const struct rusage *start = children ? &usage->children : process_start();
  struct rusage now = {.ru_utime = {micros / 1000000, micros % 1000000}};
  now.ru_minflt = fields[children ? CMINFLT : MINFLT] - start->ru_minflt;
  now.ru_majflt = fields[children ? CMAJFLT : MAJFLT] - start->ru_majflt;
  if (!children) now.ru_maxrss = fields[RSS] * (long)(CX_PAGE / 1024);
  if (children && cx_noted(CX_NOTE_CHILD)) now.ru_maxrss = start->ru_maxrss;
  return give(call->arg[1], &now, sizeof now);
}

static struct cx_verdict answer_times(const struct cx_call *call) {
  if (!call->arg[0]) return CX_PASSED;
  int64_t fields[FIELDS];
  read_fields(fields);
  struct tms ticks = {.tms_utime = process_micros() / MICROS_PER_TICK,
                      .tms_cutime = children_micros(fields) / MICROS_PER_TICK};
  struct cx_verdict verdict = give(call->arg[0], &ticks, sizeof ticks);
  if (!verdict.result) verdict.result = cx_sys(times, NULL);
  return verdict;
}

/* The kernel holds the limit against the runner's whole life, so add what is already spent. */
static struct cx_verdict answer_limit(const struct cx_call *call) {
  bool is_prlimit = call->number == SYS_prlimit64;
  int64_t spent = micros_of(process_start());
  struct rlimit limit = {0}, old = {0};
  cx_retire(cx_must_replace(CX_CAUSE_CPU_LIMIT));
  if (spent < TOLERATED_MICROS) return CX_PASSED;
  long error = cx_peek(&limit, call->arg[is_prlimit ? 2 : 1], sizeof limit);
  if (error) return error == -EFAULT ? CX_PASSED : CX_REFUSED;
  rlim_t extra = (spent + 999999) / 1000000;
  if (limit.rlim_cur < RLIM_INFINITY - extra) limit.rlim_cur += extra;
  if (limit.rlim_max < RLIM_INFINITY - extra) limit.rlim_max += extra;
  long result = cx_sys(prlimit64, cx_runner(), RLIMIT_CPU, &limit, &old);
  return result == 0 && is_prlimit && call->arg[3] ? give(call->arg[3], &old, sizeof old)
                                                   : cx_answer(result);
}

static bool sets_cpu_limit(const struct cx_call *call) {
  pid_t whose = (pid_t)call->arg[0];
  if (call->number == SYS_setrlimit) return (int)call->arg[0] == RLIMIT_CPU;
  return call->number == SYS_prlimit64 && (int)call->arg[1] == RLIMIT_CPU &&
         (!whose || whose == cx_runner());
}

static struct cx_verdict on_call(const struct cx_call *call) {
  if (call->effects & CX_SETS_ATTRIBUTE && !sets_cpu_limit(call)) return CX_PASSED;
  if (!call->reported) return CX_REFUSED;
  if (call->effects & CX_SETS_ATTRIBUTE) return answer_limit(call);
  if (!cx_state()->shared->usage.used) return CX_PASSED;
  if (call->number == SYS_times) return answer_times(call);
  return call->number == SYS_getrusage ? answer_getrusage(call) : answer_clock(call);
}

static void recover(void) { cx_state()->shared->usage = (struct cx_usage){0}; }

const struct cx_kind cx_cputime_kind = {CX_READS_USAGE | CX_SETS_ATTRIBUTE, .on_call = on_call,
                                        .restore = restore, .recover = recover};
