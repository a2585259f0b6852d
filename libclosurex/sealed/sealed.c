/* Seals a run, decides which calls it may make, and drops it at any other. See sealed.h. */
#include <linux/futex.h>
#include <sys/prctl.h>

#include "libclosurex/hooks.h"
#include "libclosurex/hot.h"
#include "libclosurex/keys.h"
#include "libclosurex/mappings.h"
#include "libclosurex/regions.h"
#include "libclosurex/sealed/files.h"
#include "libclosurex/sealed/heap.h"

/* cx_shared.seal. The fuzzer does not time a sealed run, so the keeper breaks one that lasts. */
enum { NO_SEAL, SEALED, SEEN_ONCE, SIGNALLING, SIGNALLED };
enum { TICKS_BEFORE_KILLING = 100 };

struct cx_sealed {
  volatile char selector; /* the kernel reads it at every call: whether to send SIGSYS instead */
  bool dispatching, armed;
  struct cx_range mapped_input; /* covers every copy that stands for a mapping of it */
  volatile bool must_break;
  unsigned calls, ticks;
  struct cx_action program_action;
  uint64_t withheld; /* SIGSYS, if the run believes that it has blocked it */
  struct cx_sealed_heap heap;
  struct cx_sealed_files files;
};

bool cx_sealed_prepare(const void *const *own_maps, size_t count) {
  /* A run that is made twice must not have written, the first time, to what is not restored. */
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++)
    if (cx_region_is_foreign_shared(region, own_maps, count)) return false;
  uint64_t mask = *(const uint64_t *)&cx_state()->frame->uc_sigmask;
  if (cx_hot_has_kept_variables() || mask & CX_SIGNAL_BIT(SIGSYS) ||
      cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_OFF) < 0 || !CX_CREATE(sealed))
    return false;
  cx_sealed_heap_prepare(&cx_state()->sealed->heap);
  return cx_sealed_files_prepare(&cx_state()->sealed->files);
}

static _Noreturn void break_seal(long call) {
  if (call >= 0 && call < CX_CALL_LIMIT) cx_state()->shared->counters.seal_breaker = (int)call + 1;
  cx_end_run(CX_SEAL_BROKEN);
}

static void on_signal(int number, siginfo_t *info, void *frame) {
  (void)frame;
  if (cx_state()->gate_open) break_seal(info->si_code == CX_FROM_DISPATCH ? info->si_syscall : -1);
  /* Inside a hook, which must finish first. If the call is a fault handler's, it never will. */
  if (info->si_code == CX_FROM_DISPATCH) cx_exit_now(number);
  cx_state()->sealed->must_break = true;
}

static bool arm(struct cx_sealed *sealed) {
  struct cx_action action = {(uintptr_t)on_signal, SA_SIGINFO | CX_HAS_RESTORER, cx_signal_return,
                             ~0UL};
  if (!sealed->dispatching)
    sealed->dispatching = cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_ON, cx_own_calls_start,
                                 cx_own_calls_end - cx_own_calls_start, &sealed->selector) == 0;
  if (!sealed->armed)
    sealed->armed =
        cx_sys(rt_sigaction, SIGSYS, &action, &sealed->program_action, sizeof action.mask) == 0;
  return sealed->dispatching && sealed->armed;
}

void cx_sealed_disarm(void) {
  struct cx_sealed *sealed = cx_state()->sealed;
  if (!sealed || !sealed->armed) return;
  cx_sys(rt_sigaction, SIGSYS, &sealed->program_action, NULL, sizeof(uint64_t));
  sealed->armed = false;
  cx_sealed_heap_give_up(&sealed->heap);
  if (!cx_keys_give_up()) cx_exit_now(0); /* the next runner serves the request */
}

/* The keeper's signal must not reach a later run. */
static void end_watch(atomic_int *seal) {
  int seen = *seal;
  while (seen == SIGNALLING || !atomic_compare_exchange_strong(seal, &seen, NO_SEAL)) {
    cx_sleep(1);
    seen = *seal;
  }
  if (seen == SIGNALLED) cx_take_signal(CX_SIGNAL_BIT(SIGSYS), 0);
}

int cx_run_sealed(const struct cx_sealed_input *input) {
  struct cx_state *state = cx_state();
  struct cx_sealed *sealed = state->sealed;
  if (!arm(sealed) || sealed->program_action.flags & SA_RESETHAND) return CX_SEAL_BROKEN;
  cx_sealed_files_begin(&sealed->files, input);
  cx_sealed_heap_begin(&sealed->heap);
  sealed->calls = 0;
  sealed->withheld = 0;
  sealed->must_break = false;
  sealed->mapped_input = (struct cx_range){0};
  atomic_store_explicit(&state->shared->seal, SEALED, memory_order_release);
  sealed->selector = state->is_sealed = true;
  int status = cx_enter_run();
  sealed->selector = false;
  end_watch(&state->shared->seal);
  if (!cx_noted(CX_NOTE_SPOILED) && !cx_sealed_heap_end(&sealed->heap)) cx_spoil(SYS_brk);
  return cx_keys_end_run() && !cx_noted(CX_NOTE_SPOILED) ? status : CX_SEAL_BROKEN;
}

void cx_sealed_mind(pid_t runner) {
  struct cx_sealed *sealed = cx_state()->sealed;
  atomic_int *seal = &cx_state()->shared->seal;
  int seen = *seal;
  if (seen == NO_SEAL || (seen == SIGNALLED && ++sealed->ticks < TICKS_BEFORE_KILLING) ||
      !atomic_compare_exchange_strong(seal, &seen, seen == SEALED ? SEEN_ONCE : SIGNALLING) ||
      seen == SEALED)
    return;
  cx_sys(kill, runner, seen == SIGNALLED ? SIGKILL : SIGSYS);
  sealed->ticks = 0;
  *seal = SIGNALLED;
}

void cx_sealed_write_output(void) { cx_output_write(&cx_state()->sealed->files.output); }

unsigned cx_sealed_calls(void) { return cx_state()->sealed->calls; }

/* A copy in anonymous memory differs from a mapped file only to calls that we then refuse. */
static bool map_input(struct cx_sealed *sealed, const unsigned long *arg, long *result) {
  const struct cx_sealed_input *input = sealed->files.input;
  const struct cx_sealed_fd *fd = cx_sealed_fd(&sealed->files, arg[4]);
  int rights = (int)arg[2], flags = (int)arg[3] & ~(MAP_POPULATE | MAP_NORESERVE);
  bool is_plain = rights == PROT_READ ? flags == MAP_PRIVATE || flags == MAP_SHARED
                                      : rights == CX_READ_WRITE && flags == MAP_PRIVATE;
  struct cx_call copy = {SYS_mmap, {0, arg[1], CX_READ_WRITE, CX_ANONYMOUS, -1}};
  if (!fd || fd->kind != CX_FD_INPUT || !is_plain || arg[0] || arg[5] ||
      arg[1] > cx_page_up(input->size) || !cx_mappings_serve(&copy, result) || cx_failed(*result))
    return false;
  cx_copy((void *)*result, input->data, CX_MIN(input->size, cx_page_up(arg[1])));
  cx_extend(&sealed->mapped_input, (struct cx_range){*result, *result + arg[1]});
  struct cx_call protect = {SYS_mprotect, {*result, arg[1], PROT_READ}};
  long error = 0;
  return rights != PROT_READ || (cx_mappings_serve(&protect, &error) && !error);
}

static bool pass(const struct cx_call *call, long *result) {
  *result = cx_make_call(call);
  return true;
}

/* Sanitizers ask before every call that does not return. We are on another stack than the program,
 * so the answer is right only if neither is the signal stack. */
static bool ask_for_signal_stack(const struct cx_call *call, long *result) {
  const stack_t *stack = &cx_state()->frame->uc_stack;
  uintptr_t depth = (uintptr_t)cx_state()->program_stack - (uintptr_t)stack->ss_sp;
  return !call->arg[0] && depth > stack->ss_size && pass(call, result);
}

/* SIGSYS must get through. The run cannot tell, since that breaks the seal. */
static bool change_mask(struct cx_sealed *sealed, const unsigned long *arg) {
  int how = arg[1] ? (int)arg[0] : SIG_BLOCK;
  uint64_t set = arg[1] ? *(const uint64_t *)arg[1] : 0, ours = set & CX_SIGNAL_BIT(SIGSYS),
           old = 0;
  if (how != SIG_UNBLOCK) set ^= ours;
  if (cx_sys(rt_sigprocmask, how, &set, &old, arg[3]) < 0) return false;
  if (arg[2]) *(uint64_t *)arg[2] = old | sealed->withheld;
  if (how == SIG_SETMASK) sealed->withheld = 0;
  sealed->withheld = how == SIG_UNBLOCK ? sealed->withheld & ~ours : sealed->withheld | ours;
  return true;
}

static bool serve(struct cx_sealed *sealed, const struct cx_call *call, long *result) {
  const unsigned long *arg = call->arg;
  if (cx_sealed_heap_is_exposed_by(&sealed->heap, call)) return false;
  switch (call->number) {
  case SYS_getegid:
  case SYS_geteuid:
  case SYS_getgid:
  case SYS_getpid:
  case SYS_getrandom:
  case SYS_gettid:
  case SYS_getcwd:
  case SYS_sysinfo:
  case SYS_uname:
  case SYS_getuid: return pass(call, result);
  case SYS_prlimit64: return !arg[2] && pass(call, result);
  case SYS_sigaltstack: return ask_for_signal_stack(call, result);
  case SYS_rt_sigprocmask: return change_mask(sealed, arg);
  case SYS_futex: return (int)arg[1] == FUTEX_WAKE_PRIVATE && arg[0] % 4 == 0; /* nobody waits */
  case SYS_rt_sigaction: return (int)arg[0] != SIGSYS && cx_hook_serve(call, result);
  case SYS_brk:
    return sealed->heap.serving ? cx_sealed_heap_move(&sealed->heap, arg[0], result)
                                : cx_hook_serve(call, result);
  case SYS_alarm:
  case SYS_munmap:
  case SYS_setitimer:
  case SYS_umask: return cx_hook_serve(call, result);
  case SYS_mmap:
    return arg[3] & MAP_ANONYMOUS ? cx_hook_serve(call, result) : map_input(sealed, arg, result);
  case SYS_madvise:
    if (cx_is_harmless_advice(arg[2])) return cx_hook_serve(call, result);
    __attribute__((fallthrough));
  case SYS_mprotect:
  case SYS_mremap:
    return !cx_overlap(sealed->mapped_input, (struct cx_range){arg[0], arg[0] + arg[1]}) &&
           cx_hook_serve(call, result);
  default: sealed->calls++; return cx_sealed_files_serve(&sealed->files, call, result);
  }
}

long cx_sealed_serve(const struct cx_call *call) {
  struct cx_sealed *sealed = cx_state()->sealed;
  long result = 0;
  cx_keys_mark();
  if (!serve(sealed, call, &result)) break_seal(call->number);
  if (sealed->must_break) break_seal(-1);
  return result;
}
