// The `closurex` command: picks a subcommand.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "afl-plugin/cli/commands.h"
#include "afl-plugin/cli/common/fail.h"

struct command {
  const char *name;
  int (*run)(int argc, char **argv);
  const char *summary;
};

static const struct command commands[] = {
    {"fuzz", fuzz_main, "run afl-fuzz on every core, in sandboxes, and list the bugs"},
    {"status", status_main, "tell whether a campaign is on the fast path, and if not, why"},
    {"verify", verify_main, "check that runs in place give the fork server's results"},
    {"triage", triage_main, "turn a campaign's crashes into a list of bugs, each with a bundle"},
    {"replay", replay_main, "run a bundle again, or try it on another build"},
    {"recover", recover_main, "finish rolling files back after a campaign was killed"},
    {"import", import_main, "turn a packet capture into seeds for a daemon"},
    {"send", send_main, "send an input to a real daemon on loopback, to confirm a crash"},
    {NULL, NULL, NULL},
};

static void print_usage(FILE *stream) {
  fputs("Usage: closurex COMMAND [ARGUMENTS]\n"
        "       closurex --help | --version\n"
        "\n"
        "Tools for afl-fuzz campaigns on programs built with closurex-cc.\n"
        "\n"
        "Commands:\n",
        stream);
  for (const struct command *command = commands; command->name; command++)
    fprintf(stream, "  %-8s%s\n", command->name, command->summary);
  fputs("\n'closurex COMMAND --help' describes each.\n", stream);
}

static int dispatch(int argc, char **argv) {
  if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0) {
    print_usage(stdout);
    return 0;
  }
  if (strcmp(argv[0], "--version") == 0) {
    puts("closurex " CLOSUREX_VERSION);
    return 0;
  }
  for (const struct command *command = commands; command->name; command++)
    if (strcmp(argv[0], command->name) == 0) return command->run(argc, argv);
  fail("unknown command '%s'; see 'closurex --help'", argv[0]);
}

int main(int argc, char **argv) {
  if (argc < 2) {
    print_usage(stderr);
    return 2;
  }
  int status = dispatch(argc - 1, argv + 1);
  if (fflush(stdout) != 0 || ferror(stdout))
    fail("cannot write to standard output: %s", strerror(errno));
  return status;
}
