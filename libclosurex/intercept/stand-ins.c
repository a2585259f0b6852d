/* For CLOSUREX_SEED: takes the place of libc's functions for time, waiting and randomness, so that
 * precompiled libraries and libc's own callers are covered.
 *
 * These run as libc, in the program's own calls. So, alone in this library, they set errno and are
 * cancellation points. sleep, usleep, nanosleep, clock, timespec_get, fread and the like reach them
 * through libc itself. */
#include <pthread.h>

#include "libclosurex/base/libc-names.h"
#include "libclosurex/base/libraries.h"
#include "libclosurex/emulate/seed/calls.h"
#include "libclosurex/snapshot.h"

/* Before glibc 2.34 a static program may lack the first. If it has threads, it has the others. */
#if !__GLIBC_PREREQ(2, 34)
#pragma weak pthread_setcanceltype
#endif
__attribute__((weak, visibility("hidden"))) int __pthread_enable_asynccancel(void);
__attribute__((weak, visibility("hidden"))) void __pthread_disable_asynccancel(int old);

enum { KERNEL_MASK_SIZE = 8, MOST_ENTROPY = 256 };

typedef unsigned long word;

#define CALL(name, ...) (&(struct cx_call){.number = SYS_##name, {__VA_ARGS__}})

static long with_errno(long result) {
  if (!cx_failed(result)) return result;
  errno = (int)-result;
  return -1;
}

static long plain(const struct cx_call *call) { return with_errno(cx_seeded_call(call)); }

/* As libc does around a call that may block. */
static int allow_cancelling(void) {
  int (*volatile set_type)(int, int *) = pthread_setcanceltype, old = 0;
  if (!set_type) return __pthread_enable_asynccancel ? __pthread_enable_asynccancel() : 0;
  set_type(PTHREAD_CANCEL_ASYNCHRONOUS, &old);
  return old;
}

static void end_cancelling(int old) {
  int (*volatile set_type)(int, int *) = pthread_setcanceltype;
  if (set_type)
    set_type(old, &old);
  else if (__pthread_disable_asynccancel)
    __pthread_disable_asynccancel(old);
}

static long cancellable(const struct cx_call *call) {
  int old = allow_cancelling();
  long result = cx_seeded_call(call);
  end_cancelling(old);
  return result;
}

static long blocking(const struct cx_call *call) { return with_errno(cancellable(call)); }

/* A function that hands its arguments to the kernel as they are; the ones it lacks are ignored. */
#define FORWARD(function, manner, name)                                                            \
  static long seeded_##function(word a, word b, word c, word d, word e) {                          \
    return manner(CALL(name, a, b, c, d, e, KERNEL_MASK_SIZE));                                    \
  }

FORWARD(clock_gettime, plain, clock_gettime)
FORWARD(gettimeofday, plain, gettimeofday)
FORWARD(time, plain, time)
FORWARD(timerfd_settime, plain, timerfd_settime)
FORWARD(getrandom, plain, getrandom)
FORWARD(__read_nocancel, plain, read)
FORWARD(read, blocking, read)
FORWARD(readv, blocking, readv)
FORWARD(pread64, blocking, pread64)
FORWARD(poll, blocking, poll)
FORWARD(select, blocking, select)
FORWARD(epoll_wait, blocking, epoll_wait)
FORWARD(epoll_pwait, blocking, epoll_pwait)
FORWARD(epoll_pwait2, blocking, epoll_pwait2)

static long seeded_clock_nanosleep(word clock, word flags, word length) {
  return -cancellable(CALL(clock_nanosleep, clock, flags, length));
}

static long seeded_ppoll(word fds, word count, word limit, word mask) {
  return blocking(CALL(ppoll, fds, count, limit, mask, KERNEL_MASK_SIZE));
}

static long seeded_pselect(word count, word in, word out, word errors, word limit, word mask) {
  word sized_mask[] = {mask, KERNEL_MASK_SIZE};
  return blocking(CALL(pselect6, count, in, out, errors, limit, (word)sized_mask));
}

static long seeded_getentropy(word bytes, word size) {
  if (size > MOST_ENTROPY) return with_errno(-EIO);
  return plain(CALL(getrandom, bytes, size)) < 0 ? -1 : 0;
}

static void seeded_arc4random_buf(word bytes, word size) {
  for (long got = 0; size && got >= 0; bytes += got, size -= got)
    got = cx_seeded_call(CALL(getrandom, bytes, size));
}

static uint32_t seeded_arc4random(void) {
  uint32_t number = 0;
  seeded_arc4random_buf((word)&number, sizeof number);
  return number;
}

static long seeded_syscall(long number, word a, word b, word c, word d, word e, word f) {
  return plain(
      &(struct cx_call){.number = cx_lacks_call(number) ? -1 : number, {a, b, c, d, e, f}});
}

typedef int timed_function(word, word, word, word);

enum awaited { MUTEX, JOIN, OTHER };

static bool compares_deadlines;

/* For these an older glibc compares the deadline with the clock itself, and gets the seeded one. So
 * it is only asked to try, with a deadline that is long past, until the real one has come. */
static int keep_trying(timed_function *original, word *arg, int place, enum awaited awaited,
                       const struct timespec *deadline) {
  enum { PAUSE_MICROS = 200 };
  static const struct timespec past;
  int64_t end = cx_clock(CLOCK_MONOTONIC) + cx_seed_micros_until(deadline);
  arg[place] = (word)&past;
  int result = 0;
  while ((result = original(arg[0], arg[1], arg[2], arg[3])) == ETIMEDOUT &&
         cx_clock(CLOCK_MONOTONIC) < end) {
    int old = awaited == JOIN ? allow_cancelling() : 0;
    cx_sleep(PAUSE_MICROS);
    if (awaited == JOIN) end_cancelling(old);
  }
  if (result == ETIMEDOUT) cx_seed_reach(deadline);
  return result;
}

/* libc hands the deadline, which is the argument at `place`, to the kernel from deep inside. */
static int wait_until(timed_function *original, word *arg, int place, enum awaited awaited) {
  const struct timespec *given = (const void *)arg[place];
  struct timespec real, deadline = given ? *given : (struct timespec){0};
  arg[place] = (word)cx_seed_real_deadline(given, &real);
  if (compares_deadlines && awaited != OTHER && arg[place] == (word)&real)
    return keep_trying(original, arg, place, awaited, &deadline);
  int result = original(arg[0], arg[1], arg[2], arg[3]);
  if ((result < 0 ? errno : result) == ETIMEDOUT && arg[place] == (word)&real)
    cx_seed_reach(&deadline);
  return result;
}

#define TIMED(name, place, awaited)                                                                \
  __attribute__((naked)) static int original_##name(word a, word b, word c, word d) {              \
    CX_ROOM_FOR_CODE;                                                                              \
  }                                                                                                \
  static int seeded_##name(word a, word b, word c, word d) {                                       \
    timed_function *volatile original = original_##name; /* its code is written later */           \
    return wait_until(original, (word[]){a, b, c, d}, place, awaited);                             \
  }
CX_TIMED_FUNCTIONS(TIMED)

/* A sanitizer's allocator reads the clock when it maps memory, which a snapshot may have done in
 * advance. It gets the real one, or the program's clock would differ from a replay's. */
static long real_clock(word clock, word now) { return cx_sys(clock_gettime, clock, now); }
__attribute__((weak, visibility("hidden"))) void
sanitizer_clock(void) __asm__("real_clock_gettime");

static long redirect(uintptr_t function, uintptr_t stand_in, uintptr_t original) {
  if (!function) return 0;
  return original ? cx_detour_keeping(function, stand_in, original)
                  : cx_detour(function, stand_in, NULL);
}

long cx_seed_install(uint64_t seed) {
#define PLAIN_ROW(name) {#name, (uintptr_t)seeded_##name, 0},
#define TIMED_ROW(name, ...) {#name, (uintptr_t)seeded_##name, (uintptr_t)original_##name},
  const struct {
    const char *name;
    uintptr_t stand_in, original;
  } functions[] = {CX_SEEDED_FUNCTIONS(PLAIN_ROW) CX_TIMED_FUNCTIONS(TIMED_ROW)};
  struct cx_library threads = cx_libpthread();
  compares_deadlines = !cx_libc_has_threads();
  cx_seed_begin(seed);
  long result = redirect((uintptr_t)sanitizer_clock, (uintptr_t)real_clock, 0);
  for (size_t i = 0; i < CX_COUNT(functions) && result == 0; i++) {
    uintptr_t copy = cx_function_in(&threads, functions[i].name);
    result = redirect(copy, functions[i].stand_in, functions[i].original);
    /* Where both have a timed function, libc's only passes the call on. */
    if (result == 0 && !(copy && functions[i].original))
      result =
          redirect(cx_libc_symbol(functions[i].name), functions[i].stand_in, functions[i].original);
  }
  return result;
}
