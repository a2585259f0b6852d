/* For CLOSUREX_SEED: takes the place of libc's functions for time, waiting and randomness, so that
 * precompiled libraries and libc's own callers are covered.
 *
 * These run as libc, in the program's own calls. So, alone in this library, they set errno and are
 * cancellation points. sleep, usleep, nanosleep, clock, timespec_get, fread and the like reach them
 * through libc itself. */
#include <pthread.h>

#include "libclosurex/base/libraries.h"
#include "libclosurex/emulate/seed/calls.h"
#include "libclosurex/snapshot.h"

enum { KERNEL_MASK_SIZE = 8, MOST_ENTROPY = 256 };

typedef unsigned long word;

#define CALL(name, ...) (&(struct cx_call){.number = SYS_##name, {__VA_ARGS__}})

static long with_errno(long result) {
  if (!cx_failed(result)) return result;
  errno = (int)-result;
  return -1;
}

static long plain(const struct cx_call *call) { return with_errno(cx_seeded_call(call)); }

static long cancellable(const struct cx_call *call) {
  int type = PTHREAD_CANCEL_DEFERRED;
  /* NOLINTNEXTLINE(cert-pos47-c): as libc does around a call that may block */
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  long result = cx_seeded_call(call);
  pthread_setcanceltype(type, &type);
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
  return plain(&(struct cx_call){.number = number, {a, b, c, d, e, f}});
}

typedef int timed_function(word, word, word, word);

/* libc hands the deadline, which is the argument at `place`, to the kernel from deep inside. */
static int wait_until(timed_function *original, word *arg, int place) {
  const struct timespec *given = (const void *)arg[place];
  struct timespec real, deadline = given ? *given : (struct timespec){0};
  arg[place] = (word)cx_seed_real_deadline(given, &real);
  int result = original(arg[0], arg[1], arg[2], arg[3]);
  if ((result < 0 ? errno : result) == ETIMEDOUT && arg[place] == (word)&real)
    cx_seed_reach(&deadline);
  return result;
}

#define EACH_TIMED_FUNCTION(each)                                                                  \
  each(pthread_clockjoin_np, 3) each(pthread_cond_clockwait, 3) each(pthread_cond_timedwait, 2)    \
      each(pthread_mutex_clocklock, 2) each(pthread_mutex_timedlock, 1)                            \
          each(pthread_rwlock_clockrdlock, 2) each(pthread_rwlock_clockwrlock, 2)                  \
              each(pthread_rwlock_timedrdlock, 1) each(pthread_rwlock_timedwrlock, 1)              \
                  each(pthread_timedjoin_np, 2) each(sem_clockwait, 2) each(sem_timedwait, 1)

#define TIMED(name, place)                                                                         \
  __attribute__((naked)) static int original_##name(word a, word b, word c, word d) {              \
    CX_ROOM_FOR_CODE;                                                                              \
  }                                                                                                \
  static int seeded_##name(word a, word b, word c, word d) {                                       \
    timed_function *volatile original = original_##name; /* its code is written later */           \
    return wait_until(original, (word[]){a, b, c, d}, place);                                      \
  }
EACH_TIMED_FUNCTION(TIMED)

/* A sanitizer's allocator reads the clock when it maps memory, which a snapshot may have done in
 * advance. It gets the real one, or the program's clock would differ from a replay's. */
static long real_clock(word clock, word now) { return cx_sys(clock_gettime, clock, now); }
__attribute__((weak, visibility("hidden"))) void
sanitizer_clock(void) __asm__("real_clock_gettime");

#define EACH_FUNCTION(each)                                                                        \
  each(__read_nocancel) each(arc4random) each(arc4random_buf) each(clock_gettime)                  \
      each(clock_nanosleep) each(epoll_pwait) each(epoll_pwait2) each(epoll_wait) each(getentropy) \
          each(getrandom) each(gettimeofday) each(poll) each(ppoll) each(pread64) each(pselect)    \
              each(read) each(readv) each(select) each(syscall) each(time) each(timerfd_settime)

/* For a static executable. If it was linked with --wrap=NAME, libc's function is __real_NAME. */
#define DECLARE(name)                                                                              \
  __attribute__((weak)) void linked_##name(void) __asm__(#name);                                   \
  __attribute__((weak)) void wrapped_##name(void) __asm__("__real_" #name);
#define DECLARE_TIMED(name, place) DECLARE(name)
EACH_FUNCTION(DECLARE)
EACH_TIMED_FUNCTION(DECLARE_TIMED)

static long redirect(uintptr_t function, uintptr_t stand_in, uintptr_t original) {
  if (!function) return 0;
  return original ? cx_detour_keeping(function, stand_in, original)
                  : cx_detour(function, stand_in, NULL);
}

long cx_seed_install(uint64_t seed) {
#define ROW(name, original)                                                                        \
  {#name, (uintptr_t)(wrapped_##name ? wrapped_##name : linked_##name), (uintptr_t)seeded_##name,  \
   original},
#define PLAIN_ROW(name) ROW(name, 0)
#define TIMED_ROW(name, place) ROW(name, (uintptr_t)original_##name)
  const struct {
    const char *name;
    uintptr_t linked, stand_in, original;
  } functions[] = {EACH_FUNCTION(PLAIN_ROW) EACH_TIMED_FUNCTION(TIMED_ROW)};
  struct cx_library libc = cx_libc();
  cx_seed_begin(seed);
  long result = redirect((uintptr_t)sanitizer_clock, (uintptr_t)real_clock, 0);
  for (size_t i = 0; i < CX_COUNT(functions) && result == 0; i++) {
    uintptr_t function =
        libc.is_executable ? functions[i].linked : cx_function_in(&libc, functions[i].name);
    result = redirect(function, functions[i].stand_in, functions[i].original);
  }
  return result;
}
