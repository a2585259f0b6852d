// The command line of `closurex triage`.
#include "afl-plugin/cli/triage/campaign/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/machine.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/run/recipe.h"

enum { DEFAULT_SECONDS = 10, DEFAULT_MB = 4096, MOST_JOBS = 1024, NOT_AN_OPTION = 1 };

static const char usage[] =
    "Usage: closurex triage OUT_DIR [OPTIONS] [-- TARGET ARGUMENTS...]\n"
    "\n"
    "Runs the crashes and hangs of an afl-fuzz output folder in a sandbox, groups them into\n"
    "bugs, and writes a bundle for each that 'closurex replay' runs. The target and its\n"
    "arguments are the campaign's, unless they follow '--'.\n"
    "\n"
    "  -o, --output FOLDER    where the bundles go (default: bundles)\n"
    "      --include PATH     put a data file or folder into the bundles; may be repeated\n"
    "      --cwd FOLDER       the target's working folder\n"
    "      --env NAME=VALUE   add to the target's environment; may be repeated\n"
    "      --timeout SECONDS  limit for one run (default: 10)\n"
    "      --memory MB        limit for one run (default: 4096)\n"
    "      --skip-frame GLOB  group without the functions, files or libraries that match;\n"
    "                         may be repeated\n"
    "      --hang-timeout SECONDS\n"
    "                         how long a hang must last (default: twice afl-fuzz's limit)\n"
    "      --no-hangs         leave the hangs out\n"
    "  -j, --jobs N           runs at once (default: one for each core)\n"
    "      --json             print JSON instead of a table\n"
    "      --no-sandbox       run the target with all your rights\n"
    "      --vm               run it as root in a throw-away virtual machine\n"
    "      --vm-kernel PATH, --vm-memory MB\n"
    "                         that machine's kernel (default: one in /boot) and memory\n"
    "\n"
    "Exit status: 0 done; 1 done, but some crashes are unknown; 2 failed.\n";

static char *included_path(const char *path) {
  if (access(path, R_OK) != 0) fail("--include %s: %s", path, strerror(errno));
  if (!is_file(path) && !is_folder(path)) fail("--include %s: not a file or a folder", path);
  return absolute_from("/proc/self/cwd", path);
}

static char *working_folder(const char *path) {
  char *real = realpath(path, NULL);
  if (!real || !is_folder(real)) fail("--cwd %s: %s", path, strerror(real ? ENOTDIR : errno));
  return real;
}

static const char *assignment(const char *text) {
  if (text[0] == '=' || !strchr(text, '=')) fail("--env takes NAME=VALUE, not '%s'", text);
  return text;
}

static void take(int code, char **argv, struct triage_options *options) {
  switch (code) {
  case NOT_AN_OPTION:
    if (options->out_dir) fail("unexpected '%s'; a target's command follows '--'", optarg);
    options->out_dir = optarg;
    break;
  case 'o': options->bundles = optarg; break;
  case 'I': strings_add(&options->includes, included_path(optarg)); break;
  case 'C': options->cwd = working_folder(optarg); break;
  case 'E': set_variable(&options->environment, assignment(optarg)); break;
  case 'T':
    options->timeout_seconds = (int)count_option("--timeout", optarg, 1, MOST_SECONDS);
    break;
  case 'M': options->memory_mb = (int)count_option("--memory", optarg, 1, MOST_MB); break;
  case 'S': strings_add(&options->skipped_frames, copy_string(optarg)); break;
  case 'H':
    options->hang_seconds = (int)count_option("--hang-timeout", optarg, 1, MOST_SECONDS);
    break;
  case 'W': options->no_hangs = true; break;
  case 'j': options->jobs = (int)count_option("--jobs", optarg, 1, MOST_JOBS); break;
  case 'J': options->json = true; break;
  case 'N': options->no_sandbox = true; break;
  case 'h': exit(fputs(usage, stdout) < 0);
  default:
    if (!take_vm_option(code, optarg, &options->vm)) fail_bad_option(code, argv);
  }
}

struct triage_options parse_triage_options(int argc, char **argv) {
  static const struct option known[] = {
      {"output", required_argument, NULL, 'o'},
      {"include", required_argument, NULL, 'I'},
      {"cwd", required_argument, NULL, 'C'},
      {"env", required_argument, NULL, 'E'},
      {"timeout", required_argument, NULL, 'T'},
      {"memory", required_argument, NULL, 'M'},
      {"skip-frame", required_argument, NULL, 'S'},
      {"hang-timeout", required_argument, NULL, 'H'},
      {"no-hangs", no_argument, NULL, 'W'},
      {"jobs", required_argument, NULL, 'j'},
      {"json", no_argument, NULL, 'J'},
      {"no-sandbox", no_argument, NULL, 'N'},
      {"help", no_argument, NULL, 'h'},
      VM_OPTIONS,
      {NULL, 0, NULL, 0},
  };
  struct triage_options options = {.bundles = "bundles",
                                   .jobs = count_usable_cores(),
                                   .timeout_seconds = DEFAULT_SECONDS,
                                   .memory_mb = DEFAULT_MB};
  for (int code = 0; (code = getopt_long(argc, argv, "-:o:j:h", known, NULL)) != -1;)
    take(code, argv, &options);
  for (int i = optind; i < argc; i++) strings_add(&options.command, copy_string(argv[i]));
  if (!options.out_dir) fail("name afl-fuzz's output folder; see 'closurex triage --help'");
  if (!*options.bundles) fail("-o takes the name of a folder");
  finish_vm_options(&options.vm, &options.no_sandbox);
  return options;
}
