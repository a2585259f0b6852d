/* See limits.h. The kernel keeps each process's peak of resident memory, so no peak is missed; a
 * parent or a timer looks in between only to stop a run that grows without end.
 *
 * A runner still holds pages from earlier runs. They are allowed for, so no run is blamed for
 * another's memory, and the runner is replaced before they can hide much of a run's own. */
#include "afl-plugin/runtime/server/limits.h"
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/server.h"

enum {
  MOST_MB = 1 << 24,
  LEFTOVER_SHARE = 16, /* of the limit, but at least: */
  LEAST_LEFTOVER_KB = 8 << 10,
  KEPT_SHARE = 64, /* of the limit, for memory that the run itself has freed */
  TIMER_NANOS = 5000000,
  TIMER_SIGNAL = SIGURG, /* ignored by default, so a program may safely reset its handlers */
};

/* Set once, before any snapshot. Zero means no limit. */
static uint64_t malloc_limit_bytes, rss_limit_kb;

/* A sanitizer's handler, or the program's, could hide the cause or the crash. */
static _Noreturn void crash(const char *message) {
  struct cx_action by_default = {0};
  cx_set_mask(~CX_SIGNAL_BIT(SIGABRT));
  cx_write_all(2, message, cx_length(message));
  cx_sys(rt_sigaction, SIGABRT, &by_default, NULL, sizeof by_default.mask);
  cx_sys(tgkill, cx_sys(getpid), cx_sys(gettid), SIGABRT);
  __builtin_trap(); /* the first process of a container cannot signal itself */
}

__attribute__((noinline, cold)) static _Noreturn void refuse_allocation(size_t count, size_t size) {
  char message[160] = "closurex: malloc-limit: an allocation of ";
  if (count != 1) cx_append(message, sizeof message, "%lu x ", count);
  cx_append(message, sizeof message, "%lu bytes; CLOSUREX_MALLOC_LIMIT_MB is %lu\n", size,
            malloc_limit_bytes / CX_MIB);
  crash(message);
}

/* The Heap pass puts a call of this before each allocation. */
__attribute__((visibility("default"))) void __closurex_allocating(size_t count, size_t size) {
  if (malloc_limit_bytes && (unsigned __int128)count * size > malloc_limit_bytes)
    refuse_allocation(count, size);
}

/* A figure from a process's status file, or `otherwise` if that cannot be read. */
static uint64_t status_kb(pid_t pid, const char *key, uint64_t otherwise) {
  return cx_status_number(pid, key, (long)otherwise);
}

/* Cheap, but too high if the process was larger before its execve(). */
static uint64_t peak_bound_kb(void) {
  struct rusage usage = {0};
  cx_sys(getrusage, RUSAGE_THREAD, &usage);
  return (uint64_t)usage.ru_maxrss;
}

static uint64_t most_leftover_kb(void) {
  return CX_MAX(rss_limit_kb / LEFTOVER_SHARE, (uint64_t)LEAST_LEFTOVER_KB);
}

void limits_check_peak(void) {
  if (!rss_limit_kb) return;
  uint64_t allowed = rss_limit_kb + (server() ? server()->leftover_kb : 0), peak = peak_bound_kb();
  if (peak <= allowed || (peak = status_kb(0, "VmHWM:", peak)) <= allowed) return;
  char message[128];
  cx_format(message, "closurex: rss-limit: the run reached %lu MB; CLOSUREX_RSS_LIMIT_MB is %lu\n",
            peak >> 10, rss_limit_kb >> 10);
  crash(message);
}

void server_end_iteration(void) { limits_check_peak(); }

bool limits_need_watching(void) { return rss_limit_kb; }

void limits_watch(pid_t child) {
  if (rss_limit_kb && status_kb(child, "VmHWM:", 0) > rss_limit_kb + most_leftover_kb())
    cx_sys(kill, child, SIGKILL);
}

bool limits_start_afresh(void) {
  if (!rss_limit_kb) return true;
  struct server *self = server();
  if (!self->newborn_kb) {
    cx_mappings_keep_at_most((rss_limit_kb << 10) / KEPT_SHARE);
    self->newborn_kb = status_kb(0, "VmRSS:", peak_bound_kb());
    return true;
  }
  /* The peak bounds what is resident now, and usually spares us the file. */
  uint64_t peak = peak_bound_kb(), most = self->newborn_kb + most_leftover_kb();
  uint64_t resident = peak <= most ? peak : status_kb(0, "VmRSS:", peak);
  if (resident > self->newborn_kb + self->leftover_kb)
    self->leftover_kb = resident - self->newborn_kb;
  return (resident <= most && peak <= rss_limit_kb) ||
         cx_retire(cx_must_replace(CX_CAUSE_DIRTY_PAGES));
}

static void on_timer(int signal) {
  (void)signal;
  limits_check_peak();
}

/* Without our server no parent watches. The timer counts CPU time, so it ends no sleep. */
static void watch_self(void) {
  if (server()) return;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TIMER_SIGNAL};
  struct itimerspec period = {{0, TIMER_NANOS}, {0, TIMER_NANOS}};
  struct cx_action old = {0};
  struct cx_action action = {(uintptr_t)on_timer, SA_RESTART | CX_HAS_RESTORER, cx_signal_return,
                             ~0UL};
  int timer = 0;
  cx_sys(rt_sigaction, TIMER_SIGNAL, NULL, &old, sizeof old.mask);
  if (old.handler > (uintptr_t)SIG_IGN && old.handler != action.handler) return;
  cx_sys(rt_sigaction, TIMER_SIGNAL, &action, NULL, sizeof action.mask);
  if (cx_sys(timer_create, CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0)
    cx_sys(timer_settime, timer, 0, &period, NULL);
}

static uint64_t read_megabytes(const struct settings *settings, const char *name) {
  const char *text = settings_find(settings, name), *end = text;
  if (!text || !*text) return 0;
  uint64_t megabytes = cx_parse(&end, 10);
  if (!*end && *text >= '0' && end - text < 10 && megabytes <= MOST_MB) return megabytes;
  log_message(settings, "%s is '%s', which is not a number of megabytes from 0 (no limit) to %d",
              name, text, MOST_MB);
  cx_exit_now(EXIT_BAD_SETTING);
}

void limits_prepare(const struct settings *settings) {
  malloc_limit_bytes = read_megabytes(settings, "CLOSUREX_MALLOC_LIMIT_MB") * CX_MIB;
  rss_limit_kb = read_megabytes(settings, "CLOSUREX_RSS_LIMIT_MB") << 10;
  if (!rss_limit_kb) return;
  if (!__register_atfork) {
    log_message(settings, "CLOSUREX_RSS_LIMIT_MB needs glibc: build with that, or unset it");
    cx_exit_now(EXIT_BAD_SETTING);
  }
  watch_self();
  __register_atfork(NULL, NULL, watch_self, NULL); /* a fork does not inherit timers */
}

/* Runs after the program's own destructors. */
__attribute__((used, section(".fini_array.00004"))) static void (*at_end)(void) = limits_check_peak;
