/* The functions and variables of libc that we look for by name.
 *
 * Even a weak reference to one would make a program need the glibc that introduced it. So only a
 * static executable gets such references, from static-libc.c, which is an object of its own. */
#ifndef LIBCLOSUREX_BASE_LIBC_NAMES_H
#define LIBCLOSUREX_BASE_LIBC_NAMES_H

/* With the place of the argument that is a deadline, and what they wait for. */
#define CX_TIMED_FUNCTIONS(each)                                                                   \
  each(pthread_clockjoin_np, 3, JOIN) each(pthread_cond_clockwait, 3, OTHER)                       \
      each(pthread_cond_timedwait, 2, OTHER) each(pthread_mutex_clocklock, 2, MUTEX)               \
          each(pthread_mutex_timedlock, 1, MUTEX) each(pthread_rwlock_clockrdlock, 2, OTHER)       \
              each(pthread_rwlock_clockwrlock, 2, OTHER)                                           \
                  each(pthread_rwlock_timedrdlock, 1, OTHER)                                       \
                      each(pthread_rwlock_timedwrlock, 1, OTHER)                                   \
                          each(pthread_timedjoin_np, 2, JOIN) each(sem_clockwait, 2, OTHER)        \
                              each(sem_timedwait, 1, OTHER)

#define CX_SEEDED_FUNCTIONS(each)                                                                  \
  each(__read_nocancel) each(arc4random) each(arc4random_buf) each(clock_gettime)                  \
      each(clock_nanosleep) each(epoll_pwait) each(epoll_pwait2) each(epoll_wait) each(getentropy) \
          each(getrandom) each(gettimeofday) each(poll) each(ppoll) each(pread64) each(pselect)    \
              each(read) each(readv) each(select) each(syscall) each(time) each(timerfd_settime)

#define CX_LIBC_VARIABLES(each) each(__rseq_offset) each(__rseq_size)

/* Both addresses may be null. In a program linked with --wrap=NAME, libc's is __real_NAME. */
struct cx_linked_name {
  const char *name;
  void (*linked)(void), (*wrapped)(void);
};

#endif
