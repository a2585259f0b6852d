/* Kept threads: those older than the snapshot, but for the "main" one, which was frozen. A fork
 * loses them, so their process is the snapshot's only runner. See process/threads.c. */
#ifndef LIBCLOSUREX_CORE_THREADS_H
#define LIBCLOSUREX_CORE_THREADS_H

#include "libclosurex/core/state.h"

enum { CX_MAX_THREADS = 1024 };
/* glibc lets no program block this signal. With this si_code it is the alarm of process/alarm.h.
 */
enum { CX_STOP_SIGNAL = 33, CX_FROM_ALARM = -101 };

/* A system call that a thread is blocked in, or is about to make. The number is -1 for none. */
struct cx_wait {
  struct cx_call call;
  uintptr_t sp, pc;
};

struct cx_thread {
  pid_t id;
  uintptr_t pointer;
  atomic_int place;       /* enum cx_place */
  ucontext_t *frame;      /* where every run finds it */
  struct cx_range stack;  /* ours, to wait on between runs */
  int64_t earlier_nanos;  /* its CPU time in earlier runs */
  uint64_t first_mask;    /* if a traced start-up has started it */
  struct cx_wait wait;    /* at `frame` */
  struct cx_sleep *sleep; /* see process/sleepers.c */
};

enum cx_place {
  CX_IN_PROGRAM,
  CX_PARKED,
  CX_RELEASED,   /* it has yet to notice, and can simply be parked again */
  CX_BEING_BORN, /* these two only in a traced start-up */
  CX_IN_LINE,
};

/* Shared with the keeper. */
struct cx_threads {
  size_t count, used;  /* an entry whose id is 0 is free */
  const char *problem; /* what one of them has done that no snapshot can hold */
  bool has_unstoppable;
  struct cx_alarm {
    struct cx_thread *ringer; /* or null */
    int64_t micros;           /* between its looks */
    uint64_t runs;
    _Atomic uint64_t held_run;
  } alarm;
  struct cx_thread all[CX_MAX_THREADS];
};

/* The one after `thread`, or with null the first; null after the last. */
static inline struct cx_thread *cx_next_thread(struct cx_thread *thread) {
  struct cx_threads *threads = cx_state()->threads;
  if (!threads) return NULL;
  for (thread = thread ? thread + 1 : threads->all; thread < threads->all + threads->used; thread++)
    if (thread->id) return thread;
  return NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `thread` is declared here */
#define CX_EACH_THREAD(thread)                                                                     \
  for (struct cx_thread *thread = NULL; (thread = cx_next_thread(thread));)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline struct cx_thread *cx_kept_thread(pid_t id) {
  CX_EACH_THREAD(thread) if (thread->id == id) return thread;
  return NULL;
}

#endif
