// closurex-loader: fuzzes or replays a libFuzzer-style harness that lives in a shared library.
//
// The library is loaded before AFL++'s handshake, so each of its edges gets a place of its own in
// the coverage map.

#include "afl-plugin/loader/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

void __afl_coverage_discard(void);
int __closurex_allows_warm_up(void);

enum {
  REJECTED = -1,        // What a harness returns for an input that should not be kept.
  TRIAL_RETURNED = 111, // The exit status of a trial in which the harness returned.
  TRIAL_SECONDS = 3,
  AMPLE_MAP_SIZE = 1 << 21, // For afl-cmin, which asks for the size without naming the library.
};

static const char usage[] =
    "usage: closurex-loader LIBRARY [FILE...]\n"
    "\n"
    "Runs the LLVMFuzzerTestOneInput of a shared library built with closurex-cc -shared -fPIC.\n"
    "\n"
    "  fuzz:    afl-fuzz -i seeds -o out -- closurex-loader ./library.so\n"
    "  replay:  closurex-loader ./library.so FILE...\n"
    "\n"
    "With no FILE it reads standard input. Several files each run in a process of their own.\n";

static const uint8_t empty_input[1];

static pid_t start_child(void) {
  fflush(NULL);
  pid_t child = fork();
  if (child < 0) fail(EX_OSERR, "cannot start a process: %s", strerror(errno));
  return child;
}

// Returns the wait status, or -1 if the library has made children vanish by ignoring SIGCHLD.
static int wait_for(pid_t child) {
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

// A first call with an empty input, as libFuzzer makes, gets lazy set-up done before the snapshot.
// A harness that exits, crashes or hangs on it would never see a real input, so a child tries it.
static bool survives_empty_input(harness_function harness) {
  pid_t child = start_child();
  if (child == 0) {
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) dup2(null, fd);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    alarm(TRIAL_SECONDS);
    harness(empty_input, 0);
    _exit(TRIAL_RETURNED);
  }
  int status = wait_for(child);
  return WIFEXITED(status) && WEXITSTATUS(status) == TRIAL_RETURNED;
}

// Fuzzing and replay both come here, so a saved input meets the state that it was found in.
static void run(harness_function harness, bool warm_up, const char *path) {
  __AFL_INIT();
  if (warm_up) harness(empty_input, 0);
  // With a count of one, even AFL++'s own loop (CLOSUREX_MODE=fork) starts each input afresh.
  while (__AFL_LOOP(__closurex_allows_warm_up() ? UINT32_MAX : 1)) {
    size_t size;
    uint8_t *data = read_input(path, &size);
    if (harness(data, size) == REJECTED) __afl_coverage_discard();
    free(data);
  }
  // A run in place has ended by now, with no exit handler and no flush. So must a forked one.
  if (under_fuzzer()) _exit(EXIT_SUCCESS);
}

// Runs one file in a child, says how it ended, and returns whether that was well.
static bool replay(harness_function harness, bool warm_up, const char *path) {
  pid_t child = start_child();
  if (child == 0) {
    run(harness, warm_up, path);
    exit(EXIT_SUCCESS);
  }
  int status = wait_for(child);
  if (status == -1) fail(EX_OSERR, "cannot learn how %s ended; replay one file at a time", path);
  if (WIFSIGNALED(status))
    fprintf(stderr, "%s: signal %d (%s)\n", path, WTERMSIG(status), strsignal(WTERMSIG(status)));
  else
    fprintf(stderr, "%s: exit %d\n", path, WEXITSTATUS(status));
  return status == 0;
}

int main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], "--help") == 0) return fputs(usage, stdout) == EOF;
  if (argc == 2 && strcmp(argv[1], "--version") == 0)
    return puts("closurex-loader " CLOSUREX_VERSION) == EOF;
  if (argc < 2 && map_size_wanted()) return printf("%d\n", AMPLE_MAP_SIZE) < 0;
  if (argc < 2 || !argv[1][0]) fail(EX_USAGE, "name a shared library; --help shows how");
  if (argv[1][0] == '-') fail(EX_USAGE, "unknown option %s; --help shows the usage", argv[1]);
  if (argc > 3 && under_fuzzer())
    fail(EX_USAGE, "under a fuzzer, give only the library, or the library and @@");

  harness_function harness = load_harness(argc - 1, argv + 1);
  if (map_size_wanted()) return printf("%u\n", __afl_final_loc + 1) < 0;
  bool warm_up = survives_empty_input(harness);
  if (argc <= 3) {
    run(harness, warm_up, argv[2]);
    return EXIT_SUCCESS;
  }
  bool all_well = true;
  for (int i = 2; i < argc; i++) all_well &= replay(harness, warm_up, argv[i]);
  return all_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
