/* See alarm.h. */
#include <linux/futex.h>

#include "libclosurex/process/alarm.h"

/* In place of a run's number. */
#define NO_RUN 0
#define RINGING UINT64_MAX
#define RUNG (UINT64_MAX - 1)

static struct cx_alarm *own_alarm(void) {
  struct cx_threads *threads = cx_state()->threads;
  return threads && threads->alarm.ringer ? &threads->alarm : NULL;
}

void cx_alarm_prepare(int64_t micros) {
  struct cx_alarm *alarm = &cx_state()->threads->alarm;
  alarm->micros = micros;
  atomic_thread_fence(memory_order_release);
  alarm->ringer = cx_next_thread(NULL);
  cx_sys(futex, &alarm->ringer->place, FUTEX_WAKE_PRIVATE, 1);
}

void cx_alarm_set(void) {
  struct cx_alarm *alarm = own_alarm();
  if (alarm) atomic_store_explicit(&alarm->held_run, ++alarm->runs, memory_order_release);
}

void cx_alarm_cancel(void) {
  struct cx_alarm *alarm = own_alarm();
  uint64_t held = alarm ? alarm->runs : NO_RUN;
  if (!alarm || atomic_compare_exchange_strong(&alarm->held_run, &held, NO_RUN)) return;
  while (alarm->held_run == RINGING) cx_sleep(1);
  uint64_t mask = cx_set_mask(~0UL);
  cx_take_signal(CX_SIGNAL_BIT(CX_STOP_SIGNAL), 0);
  cx_set_mask(mask);
  alarm->held_run = NO_RUN;
}

void cx_alarm_keep_watch(struct cx_thread *thread, uint64_t *seen) {
  struct cx_alarm *alarm = own_alarm();
  bool is_ringer = alarm && alarm->ringer == thread;
  struct timespec pause = {.tv_nsec = is_ringer ? alarm->micros * 1000 : 0};
  if (cx_sys(futex, &thread->place, FUTEX_WAIT_PRIVATE, CX_PARKED, is_ringer ? &pause : NULL) !=
          -ETIMEDOUT ||
      !is_ringer)
    return;
  if (*seen == NO_RUN || *seen == RUNG) {
    *seen = alarm->held_run;
  } else if (atomic_compare_exchange_strong(&alarm->held_run, seen, RINGING)) {
    siginfo_t info = {.si_signo = CX_STOP_SIGNAL, .si_code = CX_FROM_ALARM};
    cx_sys(rt_tgsigqueueinfo, cx_state()->pid, cx_state()->shared->main_thread, CX_STOP_SIGNAL,
           &info);
    alarm->held_run = RUNG;
  }
}
