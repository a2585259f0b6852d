/* See queues.h. */
#include <linux/futex.h>

#include "libclosurex/base/os.h"
#include "libclosurex/process/queues.h"

/* Moves the first `most` waiters with no wake, and returns how many that was. */
static long move_waiters(const struct cx_queue *queue, const uint32_t *from, long most,
                         const uint32_t *to) {
  return cx_sys(futex, from, FUTEX_REQUEUE | queue->flag, 0, most, to);
}

long cx_queue_count(const struct cx_queue *queue) {
  return move_waiters(queue, queue->word, INT32_MAX, queue->word);
}

/* The kernel moves a waiter to the back only if it changes hash buckets, hence the two stops. */
void cx_queue_rotate(struct cx_queue *queue) {
  if (queue->passed && queue->passed < queue->sleepers) {
    move_waiters(queue, queue->word, queue->passed, &queue->stops[0]);
    move_waiters(queue, &queue->stops[0], INT32_MAX, &queue->stops[1]);
    move_waiters(queue, &queue->stops[1], INT32_MAX, queue->word);
  }
  queue->passed = 0;
}
