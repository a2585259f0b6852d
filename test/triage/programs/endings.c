// Ends in the way that its input, a word on standard input, names.
#include <assert.h>
#include <fcntl.h>
#include <net/if.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <unistd.h>

static char word[256];
static int *volatile nowhere;
static void (*volatile no_function)(void);

static int is(const char *name) { return strncmp(word, name, strlen(name)) == 0; }

__attribute__((noinline)) static void *in_thread(void *unused) { return *nowhere ? unused : word; }

__attribute__((noinline)) static void call_null(void) {
  no_function();
  no_function();
}

__attribute__((noinline)) static void first_bug(void) { *nowhere = 1; }
__attribute__((noinline)) static void second_bug(void) { *nowhere = 2; }

__attribute__((noinline)) static void leak(void) {
  for (int i = 0; i < 100; i++) nowhere = malloc(40);
}

static int interfaces(void) {
  int count = 0;
  for (struct if_nameindex *at = if_nameindex(); at && at->if_index; at++) count++;
  return count;
}

// Prints what the run sees, and leaves a file at each path among the arguments.
static void look_around(char **paths) {
  for (; *paths; paths++) fprintf(stderr, "create: %s\n", creat(*paths, 0600) < 0 ? "no" : "yes");
  fprintf(stderr, "interfaces: %d\nstack: %p\n", interfaces(), (void *)&paths);
  for (char **variable = environ; *variable; variable++) fprintf(stderr, "%s\n", *variable);
  abort();
}

int main(int argc, char **argv) {
  pthread_t thread;
  if (argc > 0 && read(0, word, sizeof word - 1) < 0) return 2;
  if (is("thread") && !pthread_create(&thread, NULL, in_thread, NULL)) pthread_join(thread, NULL);
  if (is("call")) call_null();
  if (is("hang")) pause();
  if (is("kill")) raise(SIGKILL);
  if (is("grow"))
    for (;;) memset(nowhere = malloc(1 << 20), 1, 1 << 20);
  if (is("aslr") && !(personality(0xffffffff) & ADDR_NO_RANDOMIZE)) first_bug();
  if (is("reserve") && !(nowhere = malloc(300 << 20))) first_bug();
  if (is("free")) nowhere = malloc(4), free(nowhere), free(nowhere);
  assert(!is("one assertion"));
  assert(!is("another assertion"));
  if (is("exit")) return 42;
  if (is("leak")) leak();
  if (is("look")) look_around(argv + 1);
  if (is("drift")) strchr(word, '!') ? first_bug() : second_bug();
  return 0;
}
