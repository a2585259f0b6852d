/* Reads a word from standard input, and does the thing of that name. Each is something that
 * ClosureX must watch or cannot undo, so that restoring may cost more than a fork would. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096 };

/* A case that fails would be timed doing nothing. As a crash, it keeps afl-fuzz from starting. */
static void require(int condition) {
  if (!condition) abort();
}

static void poll_clock(void) {
  struct timespec used;
  for (int i = 0; i < 1000; i++) require(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0);
}

static void poll_usage(void) {
  struct rusage used;
  for (int i = 0; i < 10000; i++) require(getrusage(RUSAGE_SELF, &used) == 0);
}

static void flip_rights(void) {
  char *code = aligned_alloc(PAGE, PAGE);
  for (int i = 0; i < 500; i++) {
    code[0] = (char)i;
    require(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
    require(mprotect(code, PAGE, PROT_READ | PROT_WRITE) == 0);
  }
}

static void allocate_and_free(void) {
  for (int i = 0; i < 1000; i++) {
    char *volatile block = malloc(40);
    free(block);
  }
}

static void *grow_arena(void *unused) {
  for (int i = 0; i < 20000; i++) *(volatile char *)malloc(200) = 1;
  return unused;
}

static void allocate_in_thread(void) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, grow_arena, NULL) == 0);
  pthread_join(thread, NULL);
}

static void *report_and_wait(void *ready) {
  sem_post(ready);
  for (;;) pause();
}

static void leave_threads(void) {
  static sem_t ready;
  require(sem_init(&ready, 0, 0) == 0);
  for (int i = 0; i < 2; i++) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, report_and_wait, &ready) == 0);
    sem_wait(&ready);
  }
}

static void fork_child(void) {
  pid_t child = fork();
  if (child == 0) _exit(0);
  require(child > 0 && waitpid(child, NULL, 0) == child);
}

static void run_shell(void) { require(system("echo x | sed s/x/y/") == 0); }

static void load_plugin(void) {
  void *plugin = dlopen("libplugin.so", RTLD_NOW);
  require(plugin != NULL);
  int (*count)(void) = (int (*)(void))dlsym(plugin, "count");
  require(count() == 1);
}

static void keep_user(void) { require(setgid(getgid()) == 0 && setuid(getuid()) == 0); }

static void give_up_privileges(void) { require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0); }

static void do_nothing(void) {}

static const struct {
  const char *word;
  void (*run)(void);
} cases[] = {
    {"clock", poll_clock},          {"usage", poll_usage},
    {"jit", flip_rights},           {"blocks", allocate_and_free},
    {"thread", allocate_in_thread}, {"leave", leave_threads},
    {"child", fork_child},          {"shell", run_shell},
    {"dlopen", load_plugin},        {"crash", abort},
    {"setuid", keep_user},          {"irreversible", give_up_privileges},
    {"nothing", do_nothing},
};

int main(void) {
  char word[16] = "";
  if (scanf("%15s", word) != 1) return 1;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(word, cases[i].word) != 0) continue;
    cases[i].run();
    return 0;
  }
  abort();
}
