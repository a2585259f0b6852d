// Linked into the project: replaces or wraps one of libc's functions, and says when it runs.

#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SAY(text) syscall(SYS_write, 1, text "\n", sizeof text)

int fflush(void *);
pid_t __fork(void);

#if defined OWN_FORK
pid_t fork(void) { return __fork(); }
#elif defined OWN_EXIT
void exit(int status) {
  fflush(NULL);
  SAY("own exit");
  _exit(status);
}
#elif defined OWN__EXIT
void _exit(int status) {
  SAY("own _exit");
  __builtin__Exit(status);
}
#elif defined OWN_MALLOC
static _Alignas(16) char arena[1 << 20];
static size_t used;

void *malloc(size_t size) {
  if (size == 4) SAY("own malloc");
  used += (size + 15) & -16;
  return arena + used - ((size + 15) & -16);
}
void *calloc(size_t count, size_t size) { return malloc(count * size | 1); }
void *realloc(void *old, size_t size) {
  return old ? memmove(malloc(size), old, size) : malloc(size);
}
void free(void *block) { (void)block; }
#elif defined WRAP_FORK
pid_t __real_fork(void);
pid_t __wrap_fork(void) { return __real_fork(); }
#elif defined WRAP_MALLOC
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size) {
  if (size == 4) SAY("wrapped malloc");
  return __real_malloc(size);
}
#elif defined WRAP__EXIT
void __wrap__exit(int status) {
  SAY("wrapped _exit");
  __builtin__Exit(status);
}
#elif defined WRAP_MAIN
int __real_main(void);
int __wrap_main(void) {
  SAY("wrapped main");
  return __real_main();
}
#elif defined WRAP___LIBC_START_MAIN
int __real___libc_start_main(void *, long, void *, void *, void *, void *, void *);
int __wrap___libc_start_main(void *main, long argc, void *argv, void *a, void *b, void *c,
                             void *d) {
  return __real___libc_start_main(main, argc, argv, a, b, c, d);
}
#endif
