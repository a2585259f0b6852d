/* What plugs into the library: kinds of state, which are saved and restored, and policies, which
 * stand between a program and the kernel for a while. */
#ifndef LIBCLOSUREX_CORE_KIND_H
#define LIBCLOSUREX_CORE_KIND_H

#include "libclosurex/core/calls.h"

/* What is to become of a system call. */
struct cx_verdict {
  enum {
    CX_PASS,   /* to the kernel */
    CX_ANSWER, /* it returns `result` instead */
    CX_REFUSE, /* a policy ends here; a kind leaves it to the keeper, or there to a forked run */
  } action;
  long result;
};

#define CX_PASSED ((struct cx_verdict){CX_PASS, 0})
#define CX_REFUSED ((struct cx_verdict){CX_REFUSE, 0})
static inline struct cx_verdict cx_answer(long result) {
  return (struct cx_verdict){CX_ANSWER, result};
}
static inline struct cx_verdict cx_pass_if(bool is_fine) {
  return is_fine ? CX_PASSED : CX_REFUSED;
}

/* One kind of state. snapshot/kinds.c lists them all. Any of the functions may be null. */
struct cx_kind {
  /* The calls that it sees before they are made: in a hook if they reach one, or else in the
   * keeper. So it reaches their memory by cx_peek() and cx_poke(), and keeps its notes in
   * cx_notes(). */
  uint32_t effects, of_descendants;
  struct cx_verdict (*on_call)(const struct cx_call *call);

  struct cx_outcome (*save)(void);    /* in the keeper, once */
  void (*new_runner)(void);           /* in each runner, once */
  void (*new_run)(void);              /* in a runner, as each run begins */
  struct cx_outcome (*restore)(void); /* in a runner, after each run */
  void (*recover)(void);              /* in the keeper, after a runner has ended */
  /* For CLOSUREX_CHECK, in the runner and then in the keeper. They report by cx_differs(). */
  void (*check_self)(void), (*check)(void);

  bool (*is_enabled)(void); /* asked once, by the origin; null means that it always is */
  /* For a kind that changes what a run means. It sees these calls in forked runs too, and on the
   * way to a snapshot: then in the origin, as a descendant's, and with no save() before. */
  uint32_t supervised;
  struct cx_outcome (*begin)(void);            /* in the origin, once */
  void (*tick)(void);                          /* there, whenever it wakes */
  struct cx_outcome (*settle)(bool is_runner); /* see cx_settle() */
};

enum { CX_FAULT = -2 }; /* in place of a call's number */

/* A traced start-up or a sealed run. With none in force, the kinds alone see a call. */
struct cx_policy {
  uint32_t permits; /* a call with any other effect is refused */
  struct cx_verdict (*on_call)(const struct cx_call *call);
  /* Ends it, at a call that was refused or with none for a signal that is no fault. `frame` is null
   * in a hook. */
  void (*end)(const struct cx_call *call, ucontext_t *frame);
};

/* The other end of a daemon's connection: see daemon/emulated/connection.h. */
struct cx_peer {
  /* Sees a call before the policy does, which gets it on CX_PASS. If this is not null, the peer
   * also renews the channels, which no sealed run needs. */
  struct cx_verdict (*on_call)(const struct cx_call *call);
  void (*make_real)(void); /* as a seal breaks */
  void (*enter_run)(void); /* last of all before each */
};

/* The first verdict of a kind that is not CX_PASS. */
struct cx_verdict cx_ask_kinds(const struct cx_call *call);

#define CX_EACH_KIND(kind)                                                                         \
  for (const struct cx_kind *const *each_ = cx_state()->kinds, *(kind) = NULL; ((kind) = *each_);  \
       each_++)

#endif
