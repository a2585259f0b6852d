// Takes its input as a list of things to do with the heap, and prints what it then holds.
// Two bytes make a step. Steps from 200 on break the seal, or crash.
//
// With an argument, its SIGSEGV handler is older than the snapshot.
// A plain build moves the break itself. An ASan build allocates in many size classes.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../cases/page.h"

enum { OLD_PAGES = 40, CLASSES = 20 };

static jmp_buf recovery;
static char line[16384];
static int length;

static void show(long value) { length += sprintf(line + length, "%ld ", value); }

static void recover(int number, siginfo_t *info, void *context) {
  longjmp(recovery, info->si_code);
}

static void install_handler(void) {
  struct sigaction action = {.sa_sigaction = recover, .sa_flags = SA_SIGINFO | SA_NODEFER};
  static int installed;
  if (!installed++) sigaction(SIGSEGV, &action, NULL);
}

__attribute__((no_sanitize("address"))) static void read_carefully(const volatile char *address) {
  install_handler();
  int code = setjmp(recovery);
  show(code ? -code : *address);
}

#if __has_feature(address_sanitizer)
static char *blocks[CLASSES];

static char *oldest;

static void grow(int pages) { oldest = oldest ? oldest : calloc(1, 16); }

// Faults in size classes that earlier runs have opened, before this one has opened any.
static void probe_first(void) {
  for (long i = 21; i < 32; i++) read_carefully(oldest + (i << 36));
  _exit(write(1, line, length) < 0);
}

static void step(int kind, int value) {
  char **block = &blocks[value % CLASSES];
  if (kind < 200 || !*block) {
    *block = calloc(1, (4 + value % 4) << (8 + value % CLASSES / 4)); // one class after another
    show((*block)[value]);
    (*block)[value] = kind;
  }
  // The same place in a neighbouring size class, which this run may not have opened.
  const volatile char *wild = *block + (1L << 36);
  if (kind == 200) show(*wild);
  if (kind == 201) read_carefully(wild), read_carefully(*block), _exit(write(1, line, length) < 0);
  if (kind == 202) show(getppid() > 0);
}

static void show_all(void) {
  for (int i = 0; i < CLASSES; i++) show(blocks[i] ? blocks[i][i] + blocks[i][i + CLASSES] : -1);
}
#else
static char *base, *end;

static void probe_first(void) {}

static void move_to(long size) {
  show(brk(end = base + size));
  show((char *)sbrk(0) - base);
}

static void grow(int pages) {
  if (!base) sbrk(PAGE - (long)sbrk(0) % PAGE), base = end = sbrk(0);
  memset(sbrk(pages * PAGE), pages, pages * PAGE);
  end += pages * PAGE;
}

static void step(int kind, int value) {
  char *page = base + value % ((end - base + PAGE - 1) / PAGE) * PAGE;
  char *past = base + (end - base + PAGE - 1) / PAGE * PAGE;
  if (kind < 80) move_to(value * 2000L + 1);
  if (kind >= 80 && kind < 200) *page += kind;
  if (kind == 200) show(*(volatile char *)past);
  if (kind == 201) read_carefully(past);
  if (kind == 202) show(getppid() > 0);
  if (kind == 203) move_to(3L << 20);
  if (kind == 204) show(madvise(page, PAGE, MADV_DONTNEED));
  if (kind == 205) show(madvise(past, PAGE, MADV_NORMAL));
  if (kind == 206) show(mprotect(past, PAGE, PROT_READ));
  if (kind == 207) show(munmap(past, PAGE));
}

static void show_all(void) {
  long sum = 0;
  for (char *page = base; page < end; page += PAGE) sum = sum * 3 % 1000003 + *page;
  show(sum);
}
#endif

__attribute__((constructor)) static void before_main(int argc) {
  if (argc > 1) install_handler();
  grow(OLD_PAGES);
}

int main(void) {
  unsigned char steps[64];
  grow(OLD_PAGES / 2);
  long count = read(0, steps, sizeof steps);
  if (count > 2 && steps[2] == 208) probe_first();
  for (long i = 0; i + 1 < count; i += 2) step(steps[i], steps[i + 1]), show_all();
  return write(1, line, length) != length;
}
