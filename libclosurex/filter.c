/* Compiles calls.def into a seccomp filter. It never refuses a call; it only has some reported.
 *
 * The program is a binary search for the call's rule, then the rules' own tests. Jumps in BPF go
 * forward only, so it is written from its end: a label is the number of instructions so far. */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "libclosurex/calls.h"
#include "libclosurex/fds.h"
#include "libclosurex/filter.h"

#define WAIT_KILLABLE_RECV (1UL << 5) /* Linux 5.19 */
#define ARG(index) (offsetof(struct seccomp_data, args) + 8 * (index))
#define CALLER offsetof(struct seccomp_data, instruction_pointer)
#define HIGH_HALF 4

enum { CAPACITY = 1024, MAX_JUMP = 255, MAX_FD_RANGES = 8 };

typedef unsigned label;

struct builder {
  struct sock_filter code[CAPACITY];
  label count, allow, report;
  label rules[CX_RULE_COUNT];
  uint16_t starts[CAPACITY / 2]; /* the first number of each stretch of calls with one rule */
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

static label if_among(struct builder *b, const uint32_t *values, size_t count, label yes,
                      label no) {
  for (size_t i = 0; i < count; i++) no = branch(b, BPF_JEQ, values[i], yes, no);
  return no;
}

/* Reports the call if the argument is a hidden descriptor or, with `or_inherited`, an old one. */
static label if_special_fd(struct builder *b, int index, bool or_inherited, label yes, label no) {
  struct cx_range ranges[MAX_FD_RANGES];
  size_t count = or_inherited ? cx_fds_inherited_ranges(ranges, MAX_FD_RANGES) : 0;
  no = if_in(b, cx_fds_hidden_range(), b->report, no);
  while (count--) no = if_in(b, ranges[count], yes, no);
  return load(b, ARG(index));
}

static label unless_null(struct builder *b, int index) {
  branch(b, BPF_JEQ, 0, b->allow, b->report);
  label high = load(b, ARG(index) + HIGH_HALF);
  branch(b, BPF_JEQ, 0, high, b->report);
  return load(b, ARG(index));
}

static label fcntl_rule(struct builder *b) {
  static const uint32_t queries[] = {F_GETFD, F_GETFL};
  /* Commands up to F_SETLKW, on a new descriptor, are over once it is closed. */
  branch(b, BPF_JGT, F_SETLKW, branch(b, BPF_JEQ, F_DUPFD_CLOEXEC, b->allow, b->report), b->allow);
  label fresh = load(b, ARG(1));
  if_among(b, queries, CX_COUNT(queries), b->allow, b->report);
  return if_special_fd(b, 0, true, load(b, ARG(1)), fresh);
}

static label ioctl_rule(struct builder *b) {
  static const uint32_t reported[] = {FIONBIO, FIOASYNC, FIOCLEX, FIONCLEX, TIOCSCTTY, TIOCNOTTY};
  if_among(b, reported, CX_COUNT(reported), b->report, b->allow);
  return if_special_fd(b, 0, false, b->report, load(b, ARG(1)));
}

static label clock_rule(struct builder *b) {
  struct cx_range cpu_clocks = {CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID + 1};
  branch(b, BPF_JGT, INT32_MAX, b->report, if_in(b, cpu_clocks, b->report, b->allow));
  return load(b, ARG(0));
}

static void write_rules(struct builder *b) {
  label *rules = b->rules;
  rules[CX_HARMLESS] = b->allow;
  rules[CX_SPOILS] = rules[CX_WATCHED] = b->report;
  rules[CX_CLOCK] = clock_rule(b);
  rules[CX_FCNTL] = fcntl_rule(b);
  rules[CX_IOCTL] = ioctl_rule(b);
  rules[CX_PRLIMIT] = unless_null(b, 2);
  rules[CX_SIGACTION] = unless_null(b, 1);
  rules[CX_SIGNAL_STACK] = unless_null(b, 0);
  branch(b, BPF_JEQ, MADV_WILLNEED, b->allow, b->report);
  rules[CX_MADVISE] = load(b, ARG(2));
  rules[CX_EDITS_FD] = if_special_fd(b, 0, true, b->report, b->allow);
  rules[CX_DUP2] = if_special_fd(b, 1, true, b->report, rules[CX_EDITS_FD]);
  rules[CX_USES_FD] = if_special_fd(b, 0, false, b->report, b->allow);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the search is. */
static label search(struct builder *b, size_t first, size_t count) {
  if (count == 1) return b->rules[cx_call_rule(b->starts[first])];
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
  write_rules(b);
  size_t stretches = 0;
  for (long number = 0; number <= cx_call_count(); number++)
    if (!number || b->rules[cx_call_rule(number)] != b->rules[cx_call_rule(number - 1)])
      b->starts[stretches++] = number;
  branch(b, BPF_JEQ, SYS_getpid, knock, search(b, 0, stretches));
  branch(b, BPF_JEQ, AUDIT_ARCH_X86_64, load(b, offsetof(struct seccomp_data, nr)), notify);
  load(b, offsetof(struct seccomp_data, arch));
}

static long install(const struct sock_fprog *program) {
  /* SPEC_ALLOW: before Linux 5.16 a filter also switched on slow speculation defences. */
  unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  long listener = cx_sys(seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE_RECV, program);
  return listener == -EINVAL ? cx_sys(seccomp, SECCOMP_SET_MODE_FILTER, flags, program) : listener;
}

long cx_filter_install(void) {
  struct builder b = {0};
  build(&b);
  struct sock_fprog program = {b.count, b.code + CAPACITY - b.count};
  long listener = install(&program);
  if (listener == -EACCES && cx_sys(prctl, PR_SET_NO_NEW_PRIVS, 1) == 0)
    listener = install(&program);
  return listener;
}
