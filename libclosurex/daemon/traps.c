/* The client's seccomp filter, and where each trapped call goes. Ours are trapped too, so that the
 * snapshot's code sees the addresses that the daemon sees. */
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "libclosurex/daemon/addresses.h"
#include "libclosurex/daemon/idle.h"
#include "libclosurex/daemon/inspection.h"
#include "libclosurex/daemon/traps.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define LOAD_AT(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define JUMP(test, value, yes, no) BPF_JUMP(BPF_JMP | (test), value, yes, no)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define CALLER offsetof(struct seccomp_data, instruction_pointer)
#define TRAP SECCOMP_RET_TRACE
#define FAIL(error) (SECCOMP_RET_ERRNO | (error))
#define IGNORE FAIL(0)
#define IN(argument, low, high)                                                                    \
  { true, argument, low, high }
#define IS(argument, value) IN(argument, value, value)

enum { BIND_TO_INDEX = 62, IPV6_WAY_OUT = 76, RULE_SIZE = 9, MOST_INSTRUCTIONS = 4096 };

const short cx_trapped_only[] = {
    SYS_bind,    SYS_connect,  SYS_listen,         SYS_getsockname,     SYS_sendto,
    SYS_sendmsg, SYS_sendmmsg, SYS_io_uring_setup, SYS_timerfd_settime, SYS_timer_settime,
    -1};

struct cx_tried cx_tried;

/* The first that matches counts. */
static const struct rule {
  short number;
  uint32_t action;
  struct test {
    bool is_used;
    uint32_t argument, low, high;
  } tests[2];
  enum { ALWAYS, AGAINST_TRAFFIC, FOR_AN_INSPECTOR } purpose;
} rules[] = {
    {.number = SYS_sendmsg, TRAP},
    {.number = SYS_sendto, TRAP, {IN(5, 1, UINT32_MAX)}},
    {.number = SYS_sendmmsg, TRAP},
    {.number = SYS_connect, TRAP},
    {.number = SYS_bind, TRAP},
    {.number = SYS_listen, TRAP},
    {.number = SYS_getsockname, TRAP},
    {.number = SYS_io_uring_setup, TRAP},
    {.number = SYS_timerfd_settime, TRAP},
    {.number = SYS_timer_settime, TRAP},
    {.number = SYS_setitimer, TRAP},
    {.number = SYS_alarm, TRAP},
    {.number = SYS_unshare, TRAP},
    {.number = SYS_seccomp, TRAP, {IS(0, SECCOMP_SET_MODE_FILTER)}},
    {.number = SYS_prctl, TRAP, {IS(0, PR_SET_SECCOMP), IS(1, SECCOMP_MODE_FILTER)}},
    /* With these, two instances could share a port, or the client could not reach it. */
    {.number = SYS_setsockopt, IGNORE, {IS(1, SOL_SOCKET), IS(2, SO_REUSEADDR)}},
    {.number = SYS_setsockopt, IGNORE, {IS(1, SOL_SOCKET), IS(2, SO_REUSEPORT)}},
    {.number = SYS_setsockopt, IGNORE, {IS(1, SOL_SOCKET), IS(2, SO_BINDTODEVICE)}},
    {.number = SYS_setsockopt, IGNORE, {IS(1, SOL_SOCKET), IS(2, BIND_TO_INDEX)}},
    {.number = SYS_setsockopt, IGNORE, {IS(1, IPPROTO_IP), IS(2, IP_UNICAST_IF)}, AGAINST_TRAFFIC},
    {.number = SYS_setsockopt, IGNORE, {IS(1, IPPROTO_IPV6), IS(2, IPV6_WAY_OUT)}, AGAINST_TRAFFIC},
    /* Joining a multicast group is announced on the network. */
    {SYS_setsockopt,
     IGNORE,
     {IS(1, IPPROTO_IP), IN(2, IP_ADD_MEMBERSHIP, MCAST_MSFILTER)},
     AGAINST_TRAFFIC},
    {SYS_setsockopt,
     IGNORE,
     {IS(1, IPPROTO_IPV6), IN(2, IPV6_JOIN_GROUP, IPV6_LEAVE_GROUP)},
     AGAINST_TRAFFIC},
    {SYS_setsockopt,
     IGNORE,
     {IS(1, IPPROTO_IPV6), IN(2, MCAST_JOIN_GROUP, MCAST_MSFILTER)},
     AGAINST_TRAFFIC},
    /* Other sockets have ways to send that name no address. */
    {SYS_socket, SECCOMP_RET_ALLOW, {IS(0, AF_UNIX)}, AGAINST_TRAFFIC},
    {SYS_socket, SECCOMP_RET_ALLOW, {IS(0, AF_NETLINK)}, AGAINST_TRAFFIC},
    {SYS_socket, FAIL(EPROTONOSUPPORT), {IS(2, IPPROTO_SCTP)}, AGAINST_TRAFFIC},
    {SYS_socket, SECCOMP_RET_ALLOW, {IS(0, AF_INET)}, AGAINST_TRAFFIC},
    {SYS_socket, SECCOMP_RET_ALLOW, {IS(0, AF_INET6)}, AGAINST_TRAFFIC},
    {SYS_socket, FAIL(EAFNOSUPPORT), .purpose = AGAINST_TRAFFIC},
    {SYS_open, TRAP, .purpose = FOR_AN_INSPECTOR},
    {SYS_openat, TRAP, .purpose = FOR_AN_INSPECTOR},
};

static size_t compile(const struct rule *rule, struct sock_filter *code) {
  size_t tests = rule->tests[0].is_used + rule->tests[1].is_used, count = 0;
  code[count++] = (struct sock_filter)LOAD(nr);
  code[count++] = (struct sock_filter)JUMP(BPF_JEQ, rule->number, 0, 3 * tests + 1);
  for (const struct test *test = rule->tests; tests--; test++) {
    code[count++] =
        (struct sock_filter)LOAD_AT(offsetof(struct seccomp_data, args) + 8 * test->argument);
    code[count++] = (struct sock_filter)JUMP(BPF_JGE, test->low, 0, 3 * tests + 2);
    code[count++] = (struct sock_filter)JUMP(BPF_JGT, test->high, 3 * tests + 1, 0);
  }
  code[count++] = (struct sock_filter)RETURN(rule->action);
  return count;
}

long cx_traps_install(void) {
  enum { HEAD = 5 };
  struct sock_filter code[HEAD + RULE_SIZE * CX_COUNT(rules) + 1] = {
      LOAD(arch), JUMP(BPF_JEQ, CX_AUDIT_ARCH, 0, 2), LOAD(nr),
      JUMP(BPF_JGE, CX_FIRST_FOREIGN_CALL, 0, 1), RETURN(FAIL(ENOSYS))};
  struct sock_fprog program = {HEAD, code};
  const bool is_wanted[] = {true, cx_daemon->outbound != CX_OUTBOUND_ALL,
                            cx_daemon->inspector && cx_daemon->inspector->follows_files};
  for (const struct rule *rule = rules; rule < rules + CX_COUNT(rules); rule++)
    if (is_wanted[rule->purpose]) program.len += compile(rule, code + program.len);
  code[program.len++] = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
  long result = cx_sys(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
  if (result == -EACCES && cx_sys(prctl, PR_SET_NO_NEW_PRIVS, 1) == 0)
    result = cx_sys(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
  return result;
}

/* Filters stack and the strictest wins, so the daemon's own gets a test in front that lets our
 * calls pass by their address. */
static void serve_filter(struct cx_task *task, const struct cx_call *call) {
  uintptr_t start = (uintptr_t)cx_own_calls_start, end = (uintptr_t)cx_own_calls_end;
  const struct sock_filter test[] = {LOAD_AT(CALLER + 4),
                                     JUMP(BPF_JEQ, start >> 32, 0, 5),
                                     LOAD_AT(CALLER),
                                     JUMP(BPF_JEQ, (uint32_t)(uintptr_t)cx_knock_end, 2, 0),
                                     JUMP(BPF_JGE, (uint32_t)start, 0, 2),
                                     JUMP(BPF_JGE, (uint32_t)end, 1, 0),
                                     RETURN(SECCOMP_RET_ALLOW),
                                     BPF_STMT(BPF_LD | BPF_IMM, 0)};
  struct {
    struct sock_fprog program;
    struct sock_filter code[MOST_INSTRUCTIONS];
  } whole;
  bool is_ours = CX_PC(&task->registers) >= start && CX_PC(&task->registers) < end;
  if (is_ours || !task->has_our_code ||
      !cx_task_read(task, &whole.program, call->arg[2], sizeof whole.program) ||
      !whole.program.len || whole.program.len > MOST_INSTRUCTIONS - CX_COUNT(test) ||
      !cx_task_read(task, whole.code + CX_COUNT(test), (uintptr_t)whole.program.filter,
                    whole.program.len * sizeof *test)) {
    cx_task_resume(task, 0);
    return;
  }
  cx_copy(whole.code, test, sizeof test);
  whole.program.len += CX_COUNT(test);
  size_t size = sizeof whole.program + whole.program.len * sizeof *test;
  struct cx_call changed = *call;
  changed.arg[2] = cx_task_scratch(task, 0, size);
  whole.program.filter = (struct sock_filter *)(changed.arg[2] + sizeof whole.program);
  cx_tried.own_filter = true;
  cx_task_answer(task, cx_task_write(task, changed.arg[2], &whole, size)
                           ? cx_task_call(task, &changed)
                           : -ENOMEM);
}

/* The keeper would be born into a new pid namespace, which a daemon that starts no task never sees.
 */
static void serve_unshare(struct cx_task *task, const struct cx_call *call) {
  if (!cx_daemon->take_snapshot || !(call->arg[0] & CLONE_NEWPID)) {
    cx_task_resume(task, 0);
    return;
  }
  cx_tried.pid_namespace = true;
  cx_task_answer(task, CX_TASK_CALL(task, unshare, call->arg[0] & ~CLONE_NEWPID));
}

void cx_traps_serve(struct cx_task *task) {
  struct cx_call call = cx_call_in(&task->registers);
  switch (call.number) {
  case SYS_sendmmsg:
  case SYS_sendmsg:
  case SYS_sendto: cx_serve_send(task, &call); break;
  case SYS_connect: cx_serve_connect(task, &call); break;
  case SYS_bind: cx_serve_bind(task, &call); break;
  case SYS_listen: cx_serve_listen(task, &call); break;
  case SYS_getsockname: cx_serve_getsockname(task, &call); break;
  case SYS_prctl:
  case SYS_seccomp: serve_filter(task, &call); break;
  case SYS_open:
  case SYS_openat: cx_inspect_open(task, &call); break;
  case SYS_unshare: serve_unshare(task, &call); break;
  case SYS_io_uring_setup: /* a ring's requests pass no filter */
    cx_tried.io_uring = true;
    cx_task_answer(task, -ENOSYS);
    break;
  case SYS_alarm:
  case SYS_setitimer:
  case SYS_timer_settime:
  case SYS_timerfd_settime:
    if (task->is_daemon) cx_idle_note_timer(task, &call);
    cx_task_resume(task, 0);
    break;
  default: cx_task_answer(task, -ENOSYS); /* the daemon's own filter has asked for a tracer */
  }
}
