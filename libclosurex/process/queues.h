/* The kernel's queue of the sleepers that wait on one futex. */
#ifndef LIBCLOSUREX_PROCESS_QUEUES_H
#define LIBCLOSUREX_PROCESS_QUEUES_H

#include <stdint.h>

struct cx_queue {
  uint32_t *word, stops[2];
  int flag;
  long sleepers; /* that have been put to sleep and not been stopped since */
  long counted;  /* by the kernel */
  long passed;   /* by cx_release_all(), and not yet moved behind those that it has released */
};

/* Asks the kernel, and wakes none. */
long cx_queue_count(const struct cx_queue *queue);
/* Moves the `passed` ones from the front to the back. A wake goes to whoever has waited longest, so
 * the order must be the same in every run. */
void cx_queue_rotate(struct cx_queue *queue);

#endif
