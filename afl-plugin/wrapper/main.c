// closurex-cc and closurex-c++: run afl-clang-fast, adding the runtime to executables.

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool links_executable(char **words) {
  static const char *const stops[] = {"-c", "-S", "-E", "-M", "-MM", "-shared", "-r"};
  bool has_input = false;
  for (; *words; words++) {
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++)
      if (strcmp(*words, stops[i]) == 0) return false;
    has_input |= **words != '-';
  }
  return has_input;
}

int main(int argc, char **argv) {
  char self[PATH_MAX], runtime[PATH_MAX + 32];
  char **command = calloc(argc + 8, sizeof *command);
  if (!command || !realpath("/proc/self/exe", self)) return perror("closurex-cc"), 1;
  *strrchr(self, '/') = 0;
  snprintf(runtime, sizeof runtime, "%s/../lib/closurex/runtime.o", self);

  int count = 0;
  command[count++] = strstr(basename(argv[0]), "++") ? "afl-clang-fast++" : "afl-clang-fast";
  for (int i = 1; i < argc; i++) command[count++] = argv[i];
  if (links_executable(argv + 1) && access(runtime, R_OK) == 0) {
    command[count++] = "-Xlinker";
    command[count++] = runtime;
    command[count++] = "-Wl,--wrap=__libc_start_main";
  }
  execvp(command[0], command);
  perror(command[0]);
  return 127;
}
