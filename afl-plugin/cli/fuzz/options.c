// The command line of `closurex fuzz`: ours and afl-fuzz's options, mixed.
#include "afl-plugin/cli/fuzz/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/run/recipe.h"
#include "afl-plugin/common/afl-options.h"

enum { DEFAULT_SCRATCH_MB = 1024, MOST_JOBS = 1024, MOST_RANK = 999999 };
enum {
  SANITIZER = 256,
  RANK,
  SCRATCH,
  BUNDLES,
  NO_TRIAGE,
  ONLY_TRIAGE,
  NO_SANDBOX_OPTION,
  DRY_RUN
};

static const char usage[] =
    "Usage: closurex fuzz -i SEEDS -o OUT_DIR [OPTIONS] -- TARGET ARGUMENTS...\n"
    "\n"
    "Runs afl-fuzz on every core, each instance in a sandbox, and restarts any that dies. When\n"
    "the time is up, or at Ctrl-C, it triages the crashes and lists the bugs. The same command\n"
    "resumes a campaign. afl-fuzz's other options, such as -t and -x, go to every instance.\n"
    "\n"
    "  -i SEEDS           the folder of first inputs\n"
    "  -o OUT_DIR         the output folder, which the ranks of a cluster share\n"
    "  -V SECONDS         end after this time (default: at Ctrl-C or SIGTERM)\n"
    "  -j N               instances (default: one for each usable core)\n"
    "  -c PATH            a CmpLog build of the target, for some instances\n"
    "  --sanitizer PATH   a sanitizer build of the target, for some instances\n"
    "  --rank N           this machine's number in a cluster (default: Slurm's or Kubernetes')\n"
    "  --scratch MB       how much an instance may write to its throw-away folders (default: "
    "1024)\n"
    "  --bundles FOLDER   where triage puts its bundles (default: bundles)\n"
    "  --no-triage        do not triage at the end\n"
    "  --only-triage      do only that triage, as when all ranks have ended\n"
    "  --no-sandbox       run the target with all your rights\n"
    "  --vm               run each instance as root in a throw-away virtual machine\n"
    "  --vm-kernel PATH, --vm-memory MB\n"
    "                     those machines' kernel (default: one in /boot) and memory\n"
    "  --dry-run          print each instance's command, and start nothing\n"
    "\n"
    "Exit status: 0 done; 1 done, but an instance kept dying; 2 failed; 128 + N if signal N\n"
    "came before the time was up.\n";

bool is_passed(const struct fuzz_options *options, char letter) {
  return afl_is_among(letter, options->letters);
}

static char *executable(const char *what, const char *name) {
  char *path = find_program(name);
  if (!path)
    fail("cannot run %s %s: %s.%s", what, name, strerror(errno),
         !strchr(name, '/') && is_file(name) ? " Put ./ before its name." : "");
  return path;
}

static char *input_path(char letter, const char *name, struct fuzz_options *options) {
  if (access(name, R_OK) != 0) fail("-%c %s: %s", letter, name, strerror(errno));
  char *path = absolute_from(options->cwd, name);
  strings_add(&options->inputs, copy_string(path));
  return path;
}

static void pass_on(char letter, const char *value, struct fuzz_options *options) {
  if (!is_passed(options, letter)) options->letters[strlen(options->letters)] = letter;
  // Only within one word do all versions take it for -L's.
  bool joined = letter == AFL_LETTER_MOPT && value;
  struct strings *words = letter == 'F' ? &options->for_main : &options->passed;
  strings_add(words, format("-%c%s", letter, joined ? value : ""));
  if (!value || joined) return;
  bool is_path = afl_is_among(letter, "ixFBw") && strcmp(value, "-") != 0;
  strings_add(words, is_path ? input_path(letter, value, options) : copy_string(value));
}

static void take(int code, char **argv, struct fuzz_options *options) {
  if (take_vm_option(code, optarg, &options->vm)) return;
  switch (code) {
  case 'o': options->out_as_given = optarg; break;
  case 'V': options->seconds = (int)count_option("-V", optarg, 1, INT_MAX); break;
  case 'j': options->jobs = (int)count_option("-j", optarg, 1, MOST_JOBS); break;
  case 'c': options->cmplog = executable("the CmpLog build", optarg); break;
  case SANITIZER: options->sanitizer = executable("the sanitizer build", optarg); break;
  case RANK: options->rank = (int)count_option("--rank", optarg, 0, MOST_RANK); break;
  case SCRATCH: options->scratch_mb = (int)count_option("--scratch", optarg, 1, MOST_MB); break;
  case BUNDLES: options->bundles = optarg; break;
  case NO_TRIAGE: options->no_triage = true; break;
  case ONLY_TRIAGE: options->only_triage = true; break;
  case NO_SANDBOX_OPTION: options->no_sandbox = true; break;
  case DRY_RUN: options->dry_run = true; break;
  case 'h': exit(fputs(usage, stdout) < 0);
  case 'M':
  case 'S':
  case 'b':
    fail("leave out -%c: 'closurex fuzz' names its instances and binds them to cores", code);
  case '?':
  case ':': fail_bad_option(code, argv);
  case AFL_LETTER_MOPT:
    if (!optarg && argv[optind] && afl_is_mopt_value(argv[optind])) optarg = argv[optind++];
    pass_on((char)code, optarg, options);
    break;
  case 'f': options->input_file = optarg; __attribute__((fallthrough));
  default:
    pass_on((char)code, afl_is_among((char)code, AFL_LETTERS_ALONE) ? NULL : optarg, options);
  }
}

static void read_words(int argc, char **argv, struct fuzz_options *options) {
  static const struct option known[] = {
      {"sanitizer", required_argument, NULL, SANITIZER},
      {"rank", required_argument, NULL, RANK},
      {"scratch", required_argument, NULL, SCRATCH},
      {"bundles", required_argument, NULL, BUNDLES},
      {"no-triage", no_argument, NULL, NO_TRIAGE},
      {"only-triage", no_argument, NULL, ONLY_TRIAGE},
      {"no-sandbox", no_argument, NULL, NO_SANDBOX_OPTION},
      {"dry-run", no_argument, NULL, DRY_RUN},
      {"help", no_argument, NULL, 'h'},
      VM_OPTIONS,
      {NULL, 0, NULL, 0},
  };
  char letters[128] = "+:j:L::" AFL_LETTERS_ALONE;
  char *end = strchr(letters, '\0');
  for (const char *letter = AFL_LETTERS_WITH_VALUE; *letter; letter++)
    *end++ = *letter, *end++ = ':';
  for (int code = 0; (code = getopt_long(argc, argv, letters, known, NULL)) != -1;)
    take(code, argv, options);
  for (int i = optind; i < argc; i++)
    strings_add(&options->command,
                i == optind ? executable("the target", argv[i]) : copy_string(argv[i]));
}

struct fuzz_options parse_fuzz_options(int argc, char **argv) {
  struct fuzz_options options = {.bundles = "bundles",
                                 .cwd = resolve_path("/proc/self/cwd"),
                                 .rank = -1,
                                 .scratch_mb = DEFAULT_SCRATCH_MB};
  read_words(argc, argv, &options);
  finish_vm_options(&options.vm, &options.no_sandbox);
  if (!is_passed(&options, 'i')) fail("name a folder of seeds with -i; see 'closurex fuzz --help'");
  if (!options.out_as_given || !*options.out_as_given)
    fail("name the output folder with -o; see 'closurex fuzz --help'");
  if (!*options.bundles) fail("--bundles takes the name of a folder");
  if (options.command.count == 0) fail("name the target after '--'; see 'closurex fuzz --help'");
  options.out_dir = absolute_from(options.cwd, options.out_as_given);
  options.fuzzer = find_program("afl-fuzz");
  if (!options.fuzzer) fail("there is no afl-fuzz in PATH. Install AFL++ (apt install afl++).");
  return options;
}
