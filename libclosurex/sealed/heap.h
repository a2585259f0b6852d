/* The break of a sealed run, which the kernel does not know of.
 *
 * Moving the real break, and cached pages with it, costs six times as much as changing rights. So
 * the room above the heap stays mapped, with its pages, and what lies past the break is closed. */
#ifndef LIBCLOSUREX_SEALED_HEAP_H
#define LIBCLOSUREX_SEALED_HEAP_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

struct cx_sealed_heap {
  struct cx_range reach; /* where the break may go; empty if the real one must always move */
  uintptr_t base;        /* the end of the old heap's last page */
  uintptr_t current;     /* the break */
  uintptr_t filled;      /* the end of the room's resident pages, or 0 while it is not mapped */
  unsigned pause;        /* sealed runs that are still to use the real break */
  bool serving;          /* this run */
};

void cx_sealed_heap_prepare(struct cx_sealed_heap *heap);
void cx_sealed_heap_begin(struct cx_sealed_heap *heap);
/* Serves brk, if `serving`. False breaks the seal. */
bool cx_sealed_heap_move(struct cx_sealed_heap *heap, uintptr_t wanted, long *result);
/* Whether another call could tell this heap from a real one. If so, the seal must break. */
bool cx_sealed_heap_is_exposed_by(struct cx_sealed_heap *heap, const struct cx_call *call);
/* After a sealed run: puts the break back. */
bool cx_sealed_heap_end(struct cx_sealed_heap *heap);
/* Before anything else runs: unmaps the room. */
void cx_sealed_heap_give_up(struct cx_sealed_heap *heap);

#pragma GCC visibility pop
#endif
