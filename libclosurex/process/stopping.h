/* Stops other threads, by the one signal that glibc lets no program block. Its handler is ours only
 * meanwhile. A kept thread is parked, on a stack of ours; any other ends. */
#ifndef LIBCLOSUREX_PROCESS_STOPPING_H
#define LIBCLOSUREX_PROCESS_STOPPING_H

#include "libclosurex/core/threads.h"

/* Lets other threads run for a moment. False once that has gone on for `micros`; `since` starts at
 * 0. */
struct cx_patience {
  int64_t since;
  unsigned tries;
};
bool cx_give_way(struct cx_patience *patience, int64_t micros);
/* How long a thread gets to answer. A busy machine may not schedule it for a good while. */
enum { CX_THREAD_PATIENCE = 200000 };

/* Shuts the gate once nobody is in a hook, so that no thread is stopped there. */
bool cx_take_gate(void);
void cx_borrow_stop_signal(void);
void cx_signal_thread(pid_t id);
/* Calls visit() with the id of each thread that is neither the caller nor kept. */
long cx_each_new_thread(void (*visit)(pid_t id));

/* Null if there is no room. */
struct cx_thread *cx_thread_add(pid_t id);
void cx_thread_remove(struct cx_thread *thread);
/* False if it has ended, or does not answer. */
bool cx_await_parking(struct cx_thread *thread);
/* In the thread, with all signals blocked: makes `frame` the one that it is released into. */
_Noreturn void cx_park_at(struct cx_thread *thread, ucontext_t *frame);
void cx_release(struct cx_thread *thread);

/* For cx_state: whichever thread ends a run, the main one comes back from it. Returns only in that.
 */
void cx_hand_over(void);

#endif
