/* The break of a sealed run, which the kernel does not know of.
 *
 * Moving the real break, and cached pages with it, costs six times as much as changing rights. So
 * the room above the heap stays mapped, with its pages, and what lies past the break is closed. */
#ifndef LIBCLOSUREX_EMULATE_HEAP_H
#define LIBCLOSUREX_EMULATE_HEAP_H

#include "libclosurex/snapshot.h"

struct cx_heap {
  struct cx_range reach; /* where the break may go; empty if the real one must always move */
  uintptr_t base;        /* the end of the old heap's last page */
  uintptr_t current;     /* the break */
  uintptr_t filled;      /* the end of the room's resident pages, or 0 while it is not mapped */
  unsigned pause;        /* sealed runs that are still to use the real break */
  bool serving;          /* this run */
};

void cx_heap_prepare(struct cx_heap *heap);
void cx_heap_begin(struct cx_heap *heap);
/* Serves brk, if `serving`. After false, the heap must be made real. */
bool cx_heap_move(struct cx_heap *heap, uintptr_t wanted, long *result);
/* Whether another call could tell this heap from a real one.  */
bool cx_heap_is_exposed_by(struct cx_heap *heap, const struct cx_call *call);
/* After a sealed run: puts the break back. */
bool cx_heap_end(struct cx_heap *heap);
/* Gives the kernel the break and the heap as they are, and unmaps the room. */
bool cx_heap_make_real(struct cx_heap *heap);

#endif
