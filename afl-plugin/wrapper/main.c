// closurex-cc and closurex-c++: run AFL++'s compiler once, with the user's arguments unchanged,
// adding the pass plugin, the place of closurex.h and, to an executable, the runtime.

#include "afl-plugin/wrapper/compiler.h"
#include "afl-plugin/wrapper/record.h"
#include "afl-plugin/wrapper/request.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: closurex-cc [OPTION]... FILE...\n"
    "       closurex-c++ [OPTION]... FILE...\n"
    "\n"
    "Stand in for afl-clang-fast and afl-clang-fast++. The programs that they build give the\n"
    "fork server's results under afl-fuzz, without a fork for each run:\n"
    "\n"
    "  CC=closurex-cc CXX=closurex-c++ ./configure && make\n"
    "  afl-fuzz -i seeds -o findings -- ./program @@\n"
    "\n"
    "All options and AFL_* variables are AFL++'s and clang's. AFL++ is looked for in AFL_PATH,\n"
    "then in PATH. AFL_CC_COMPILER=LTO chooses its LTO mode. See closurex-cc(1).\n"
    "\n";

// afl-clang-fast ignores AFL_CC_COMPILER, so the LTO mode is reached through its own name.
static const char *afl_compiler_name(bool cxx) {
  if (!environment_chooses_lto()) return cxx ? "afl-clang-fast++" : "afl-clang-fast";
  return cxx ? "afl-clang-lto++" : "afl-clang-lto";
}

// Not -Wl, which would split a path at its commas.
static void add_for_linker(struct words *command, const char *word) {
  add_word(command, "-Xlinker");
  add_word(command, word);
}

static void add_passes(struct words *command, const struct request *request) {
  const char *plugin = find_own_file("passes.so");
  add_word(command, format("-fpass-plugin=%s", plugin));
  if (request->data_sections) setenv("__CLOSUREX_DATA_SECTIONS", "1", 1);
  if (request->lto && request->product <= LIBRARY) {
    const char *option = CLOSUREX_LLVM_MAJOR >= 15 ? "--load-pass-plugin" : "-mllvm=-load";
    add_for_linker(command, format("%s=%s", option, plugin));
  }
}

// The runtime comes before the program's objects, so that what lies after the program's last
// global is what lies there under afl-clang-fast.
static void add_runtime(struct words *command, const struct request *request) {
  add_for_linker(command, find_own_file("runtime.o"));
  if (request->is_static) add_for_linker(command, find_own_file("static.o"));
  add_for_linker(command, format("--dynamic-list=%s", find_own_file("exports.list")));
}

// An empty entry would stand for the working folder.
static void append_to_path(const char *variable, const char *folder) {
  const char *old = getenv(variable);
  setenv(variable, old && *old ? format("%s:%s", old, folder) : folder, 1);
}

// The folder holds only closurex.h, and is searched after the user's own. A variable, unlike an
// option, draws no warning from a command that includes nothing; but it cannot hold a colon.
static void offer_header(struct words *command, const struct request *request) {
  const char *folder = own_path("include");
  if (!strchr(folder, ':')) {
    append_to_path("C_INCLUDE_PATH", folder);
    append_to_path("CPLUS_INCLUDE_PATH", folder);
  } else if (request->names_file) {
    add_word(command, format("-idirafter%s", folder));
  }
}

static void add_closurex(struct words *command, const struct request *request, bool cxx) {
  if (request->uninstrumented || request->product == NO_CODE) return;
  if (request->unserved) {
    if (request->product == EXECUTABLE)
      fprintf(stderr,
              "closurex: warning: the runtime cannot serve %s (it needs a native build for x86-64 "
              "or aarch64, glibc and one of AFL++'s LLVM modes); building a plain AFL++ target\n",
              request->unserved);
    return;
  }

  const char *versions = check_compiler(command->items[0], cxx);
  add_passes(command, request);
  if (request->product != EXECUTABLE) return;
  add_runtime(command, request);
  const char *compiler = format("%s %s (%s%s)", cxx ? "closurex-c++" : "closurex-cc",
                                CLOSUREX_VERSION, versions, request->lto ? ", LTO" : "");
  add_for_linker(command, write_build_record(request, compiler));
}

// Build systems parse the compiler's answer, so ours comes after it, and on standard error.
static int show_version(char *const *command) {
  int status = status_of(command);
  fprintf(stderr, "ClosureX %s, for LLVM %d\n", CLOSUREX_VERSION, CLOSUREX_LLVM_MAJOR);
  return status;
}

int main(int argc, char **argv) {
  if (argc < 1) return 1;
  const char *only_argument = argc == 2 ? argv[1] : "";
  if (IS_ONE_OF(only_argument, "--help", "-h")) {
    fputs(usage, stdout);
    fflush(stdout);
  }

  bool cxx = strstr(basename(argv[0]), "++") != NULL;
  const char *name = afl_compiler_name(cxx), *compiler = find_afl_program(name);
  if (!compiler)
    fail("%s is not in AFL_PATH or PATH: install the Debian package afl++, or set AFL_PATH to "
         "the folder of your own AFL++",
         name);

  struct words command = {0};
  add_word(&command, compiler);
  struct request request = read_request(argv + 1);
  offer_header(&command, &request);
  add_closurex(&command, &request, cxx);
  for (int i = 1; i < argc; i++) add_word(&command, argv[i]);

  // Or afl-clang-lto would warn that it ignores the variable.
  if (environment_chooses_lto()) unsetenv("AFL_CC_COMPILER");
  if (strcmp(only_argument, "--version") == 0) return show_version(command.items);
  execv(compiler, command.items);
  fail("cannot run %s: %s", compiler, strerror(errno));
}
