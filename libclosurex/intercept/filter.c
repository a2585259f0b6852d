/* Compiles the table of calls into a seccomp filter. It never refuses a call; it only has some
 * reported.
 *
 * The program is a binary search for the call's number, then tests of its arguments. Jumps in BPF
 * go forward only, so it is written from its end: a label is the number of instructions so far. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "libclosurex/descriptors/table.h"
#include "libclosurex/intercept/intercept.h"
#include "libclosurex/policy/policy.h"

#define WAIT_KILLABLE_RECV (1UL << 5)             /* Linux 5.19 */
#define SET_LISTENER_FLAGS _IOW('!', 4, uint64_t) /* Linux 6.6 */
#define SYNC_WAKE_UP 1
#define TSYNC_WITHOUT_ID (1UL << 4)
#define ARG(index) (offsetof(struct seccomp_data, args) + 8 * (index))
#define CALLER offsetof(struct seccomp_data, instruction_pointer)
#define HIGH_HALF 4

enum { CAPACITY = 1024, MAX_JUMP = 255, MAX_FD_RANGES = 8 };

typedef unsigned label;

struct builder {
  uint32_t only; /* the effects to report, or 0 for all that the kinds ask for */
  bool with_exit;
  struct sock_filter code[CAPACITY];
  label count, allow, report, on_fd, edits_fd, replaces_fd;
  label tests[CX_CALL_LIMIT + 1]; /* for each number */
  uint16_t starts[CAPACITY / 2];  /* the first number of each stretch of calls with one test */
};

static label emit(struct builder *b, struct sock_filter instruction) {
  b->code[CAPACITY - ++b->count] = instruction;
  return b->count;
}

static label statement(struct builder *b, uint16_t code, uint32_t value) {
  return emit(b, (struct sock_filter)BPF_STMT(code, value));
}

static label load(struct builder *b, uint32_t offset) {
  return statement(b, BPF_LD | BPF_W | BPF_ABS, offset);
}

static label within_reach(struct builder *b, label target) {
  return b->count - target < MAX_JUMP - 1 ? target
                                          : statement(b, BPF_JMP | BPF_JA, b->count - target);
}

static label branch(struct builder *b, uint16_t test, uint32_t value, label yes, label no) {
  yes = within_reach(b, yes);
  no = within_reach(b, no);
  return emit(b,
              (struct sock_filter)BPF_JUMP(BPF_JMP | test, value, b->count - yes, b->count - no));
}

static label if_in(struct builder *b, struct cx_range range, label yes, label no) {
  return branch(b, BPF_JGE, range.start, branch(b, BPF_JGE, range.end, no, yes), no);
}

/* Reports the call if the argument is a hidden descriptor or, with `or_inherited`, an old one. */
static label if_special_fd(struct builder *b, int index, bool or_inherited, label otherwise) {
  struct cx_range ranges[MAX_FD_RANGES] = {cx_state()->hidden_fds};
  size_t count = 1;
  if (cx_state()->watches_every_fd && or_inherited) return b->report;
  if (cx_state()->watches_every_fd) ranges[0].end += 2 * CX_MAX_FDS; /* more are to come */
  CX_EACH_FD(fd) {
    if (!or_inherited) break;
    if (count == 1 || (ranges[count - 1].end != (uintptr_t)fd->number && count < MAX_FD_RANGES))
      ranges[count++].start = fd->number;
    ranges[count - 1].end = fd->number + 1;
  }
  while (count--) otherwise = if_in(b, ranges[count], b->report, otherwise);
  return load(b, ARG(index));
}

static label test_for(const struct builder *b, uint32_t effects) {
  if (b->only) return effects & b->only ? b->report : b->allow;
  if (cx_is_always_watched(effects)) return b->report;
  if (effects & CX_REPLACES_FD) return b->replaces_fd;
  return effects & CX_EDITS_FD ? b->edits_fd : effects & CX_ON_FD ? b->on_fd : b->allow;
}

static label if_variant(struct builder *b, const struct cx_variant *form, label yes, label no) {
  if (yes == no) return no;
  if (form->mask > UINT32_MAX) {
    branch(b, BPF_JSET, form->mask >> 32, no, yes);
    yes = load(b, ARG(form->argument) + HIGH_HALF);
  }
  if (form->low || form->span)
    branch(b, BPF_JGE, form->low, branch(b, BPF_JGT, form->low + form->span, no, yes), no);
  else
    branch(b, BPF_JSET, (uint32_t)form->mask, no, yes);
  return load(b, ARG(form->argument));
}

static void write_tests(struct builder *b) {
  if (!b->only) {
    b->on_fd = if_special_fd(b, 0, false, b->allow);
    b->edits_fd = if_special_fd(b, 0, true, b->allow);
    b->replaces_fd = if_special_fd(b, 1, true, b->edits_fd);
  }
  for (long number = 0; number <= CX_CALL_LIMIT; number++)
    b->tests[number] = test_for(b, cx_row_effects(number));
  if (b->with_exit) b->tests[SYS_exit_group] = b->report;
  for (const struct cx_variant *form = cx_variants + cx_variant_count; form-- > cx_variants;)
    b->tests[form->number] =
        if_variant(b, form, test_for(b, form->effects), b->tests[form->number]);
  for (const short *number = cx_unwatched; number && *number >= 0; number++)
    b->tests[*number] = b->allow;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the search is. */
static label search(struct builder *b, size_t first, size_t count) {
  if (count == 1) return b->tests[b->starts[first]];
  size_t half = count / 2;
  label above = search(b, first + half, count - half), below = search(b, first, half);
  return branch(b, BPF_JGE, b->starts[first + half], above, below);
}

static label if_caller_in(struct builder *b, uintptr_t start, uintptr_t end, label yes, label no) {
  branch(b, BPF_JEQ, start >> 32, yes, no);
  label high = load(b, CALLER + HIGH_HALF);
  if_in(b, (struct cx_range){(uint32_t)start, (uint32_t)end}, high, no);
  return load(b, CALLER);
}

/* Who calls is asked last, so the kernel can see that most numbers always pass, and skip it all. */
static void build(struct builder *b) {
  label notify = statement(b, BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
  b->allow = statement(b, BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  label knock =
      if_caller_in(b, (uintptr_t)cx_knock_end, (uintptr_t)cx_knock_end + 1, notify, b->allow);
  b->report =
      if_caller_in(b, (uintptr_t)cx_own_calls_start, (uintptr_t)cx_own_calls_end, b->allow, notify);
  write_tests(b);
  size_t stretches = 0;
  for (long number = 0; number <= CX_CALL_LIMIT; number++)
    if (!number || b->tests[number] != b->tests[number - 1]) b->starts[stretches++] = number;
  branch(b, BPF_JEQ, SYS_getpid, knock, search(b, 0, stretches));
  branch(b, BPF_JEQ, CX_AUDIT_ARCH, load(b, offsetof(struct seccomp_data, nr)), notify);
  load(b, offsetof(struct seccomp_data, arch));
}

static long install(const struct sock_fprog *program) {
  /* SPEC_ALLOW: before Linux 5.16 a filter also switched on slow speculation defences. */
  unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  if (cx_kept_threads()) flags |= SECCOMP_FILTER_FLAG_TSYNC | TSYNC_WITHOUT_ID;
  long listener = cx_sys(seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE_RECV, program);
  return listener == -EINVAL ? cx_sys(seccomp, SECCOMP_SET_MODE_FILTER, flags, program) : listener;
}

long cx_filter_install(uint32_t only, bool with_exit) {
  struct builder b = {.only = only, .with_exit = with_exit};
  build(&b);
  struct sock_fprog program = {b.count, b.code + CAPACITY - b.count};
  long listener = install(&program);
  if (listener == -EACCES && cx_sys(prctl, PR_GET_NO_NEW_PRIVS) == 0 &&
      cx_sys(prctl, PR_SET_NO_NEW_PRIVS, 1) == 0) {
    cx_state()->shared->has_barred_privileges = true;
    listener = install(&program);
  }
  return listener;
}

void cx_filter_wake_at_once(int listener) {
  cx_sys(ioctl, listener, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
}

void cx_filter_reply(int listener, uint64_t id, struct cx_verdict verdict) {
  struct seccomp_notif_resp reply = {.id = id};
  if (verdict.action == CX_PASS)
    reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else if (cx_failed(verdict.result))
    reply.error = (int)verdict.result;
  else
    reply.val = verdict.result;
  cx_sys(ioctl, listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}
