// What cases share: reading the input word, reporting, and system calls by three routes.
//
// The runtime sees calls through libc and calls from other code in different ways, so a case with
// `routes: yes` gets each word three times: as "libc:WORD", "syscall:WORD" and "assembly:WORD".
#ifndef CASE_H
#define CASE_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "assembly-call.h"
#include "older-libc.h"

enum { READ_WRITE = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };
enum { BROKEN = 99, UNSUPPORTED = 77 };

// libc's dprintf() also seeks, which would keep every run that reports from being sealed.
static void print_to(int fd, const char *format, ...) {
  char text[4096];
  va_list list;
  va_start(list, format);
  int length = vsnprintf(text, sizeof text, format, list);
  va_end(list);
  if (length >= (int)sizeof text) abort();
  write(fd, text, length);
}

#define dprintf print_to
#define BEFORE_MAIN __attribute__((constructor)) static void before_main(void)
// For code that runs a varying number of times, or after the run's end. A function with this mark
// and a name that begins with uncounted_ leaves no coverage.
#define UNCOUNTED __attribute__((noinline))
#define SHOW(value) dprintf(1, "%s: %ld\n", #value, (long)(value))
// A step without which the case would test nothing.
#define MUST(step) ((step) ? (void)0 : give_up(#step, BROKEN))
// A step that some machines refuse: the case is then skipped.
#define NEEDS(step) ((step) ? (void)0 : give_up(#step, UNSUPPORTED))
// Makes a call by this run's route. KERNEL is for calls that libc has no plain wrapper for.
#define CALL(name, ...) (route == 'l' ? (long)name(__VA_ARGS__) : KERNEL(name, __VA_ARGS__))
#define direct_call(...) call_by(route == 'a' ? by_instruction : syscall, __VA_ARGS__)
#define KERNEL(name, ...) direct_call(SYS_##name, ##__VA_ARGS__, 0L, 0L, 0L, 0L, 0L, 0L)

static char input[64], *word = input, route = 'l';

static void give_up(const char *step, int status) {
  dprintf(1, "%s: %s\n", step, strerror(errno));
  _exit(status);
}

static void read_word(void) {
  MUST(read(0, input, sizeof input - 1) > 0);
  if (!strchr(input, ':')) return;
  route = input[0];
  word = strchr(input, ':') + 1;
}

static int is(const char *expected) { return strcmp(word, expected) == 0; }

static char *filled_pages(int count, char fill) {
  char *start = mmap(NULL, count * PAGE, READ_WRITE, PRIVATE, -1, 0);
  MUST(start != MAP_FAILED);
  return memset(start, fill, count * PAGE);
}

static int is_mapped(const volatile void *page) {
  return mincore((void *)page, PAGE, (unsigned char[1]){0}) == 0;
}

static int is_open(int fd) { return fcntl(fd, F_GETFD) >= 0; }

static int status_of(pid_t child) {
  int status;
  MUST(waitpid(child, &status, 0) == child);
  return status;
}

// The number after `key` in /proc/self/status.
static long process_status(const char *key) {
  char text[8192] = "";
  int fd = open("/proc/self/status", O_RDONLY);
  MUST(read(fd, text, sizeof text - 1) > 0 && strstr(text, key));
  close(fd);
  return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

static long milliseconds(clockid_t clock) {
  struct timespec now;
  MUST(CALL(clock_gettime, clock, &now) == 0);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Uses this many milliseconds of CPU time.
UNCOUNTED static void uncounted_burn(long duration) {
  for (clock_t start = clock(); clock() - start < duration * (CLOCKS_PER_SEC / 1000);)
    for (volatile int i = 0; i < 100000; i++) {
    }
}

#endif
