// `closurex replay`: runs a bundle again and says whether the same bug appeared.
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/commands.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/binary.h"
#include "afl-plugin/cli/triage/bundle/differences.h"
#include "afl-plugin/cli/triage/bundle/manifest.h"
#include "afl-plugin/cli/triage/bundle/stage.h"
#include "afl-plugin/cli/triage/crash/report.h"
#include "afl-plugin/cli/triage/crash/signature.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

// As `git bisect run` reads them: good, bad, skip.
enum { STATUS_NO_CRASH = 0, STATUS_CRASH = 1, STATUS_UNKNOWN = 125 };

#define WHAT_A_BUNDLE_IS "Name one folder that 'closurex triage' wrote, such as bundles/ID."

static const char usage[] =
    "Usage: closurex replay BUNDLE [OPTIONS]\n"
    "\n"
    "Runs a bundle from 'closurex triage' in a sandbox, until it crashes or ten times, and says\n"
    "whether the same bug appeared and what differs from the recorded run.\n"
    "\n"
    "  --target PATH      run another build of the program\n"
    "  --timeout SECONDS  limit for one run (default: as recorded)\n"
    "  --memory MB        limit for one run (default: as recorded)\n"
    "  --no-sandbox       run the bundle's program with all your rights\n"
    "  --vm               run it as root in a throw-away virtual machine\n"
    "  --vm-kernel PATH, --vm-memory MB\n"
    "                     that machine's kernel (default: one in /boot) and memory\n"
    "\n"
    "Exit status, which suits 'git bisect run': 0 no crash; 1 crash, or a hang's bundle still\n"
    "hangs; 125 unknown, or any failure.\n";

struct replay_options {
  char *bundle, *target; // real paths
  int timeout_seconds, memory_mb;
  struct vm_options vm;
  bool no_sandbox;
};

static char *stage;
static pid_t stage_owner;
static volatile sig_atomic_t interruption;

static void remove_stage(void) {
  if (getpid() == stage_owner) remove_tree(stage);
}

static void note_interruption(int signal) { interruption = signal; }

static void make_stage(void) {
  static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t i = 0; i < COUNT_OF(signals); i++)
    sigaction(signals[i], &(struct sigaction){.sa_handler = note_interruption}, NULL);
  stage = make_temporary_folder();
  stage_owner = getpid();
  atexit(remove_stage);
}

static char *other_build(const char *name) {
  char *path = absolute_from("/proc/self/cwd", name);
  char *real = find_program(path) ? realpath(path, NULL) : NULL;
  if (!real)
    fail("cannot run --target %s: %s. Build it first, and give its path from here.", name,
         strerror(errno));
  free(path);
  return real;
}

static struct replay_options parse_options(int argc, char **argv) {
  static const struct option known[] = {
      {"target", required_argument, NULL, 't'},
      {"timeout", required_argument, NULL, 'T'},
      {"memory", required_argument, NULL, 'M'},
      {"no-sandbox", no_argument, NULL, 'N'},
      {"help", no_argument, NULL, 'h'},
      VM_OPTIONS,
      {NULL, 0, NULL, 0},
  };
  struct replay_options options = {0};
  for (int code = 0; (code = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
    switch (code) {
    case 't': options.target = other_build(optarg); break;
    case 'T':
      options.timeout_seconds = (int)count_option("--timeout", optarg, 1, MOST_SECONDS);
      break;
    case 'M': options.memory_mb = (int)count_option("--memory", optarg, 1, MOST_MB); break;
    case 'N': options.no_sandbox = true; break;
    case 'h': exit(fputs(usage, stdout) < 0);
    default:
      if (!take_vm_option(code, optarg, &options.vm)) fail_bad_option(code, argv);
    }
  }
  finish_vm_options(&options.vm, &options.no_sandbox);
  if (argc - optind != 1) fail("name one bundle; see 'closurex replay --help'");
  options.bundle = realpath(argv[optind], NULL);
  if (!options.bundle)
    fail("cannot open the bundle %s: %s. " WHAT_A_BUNDLE_IS, argv[optind], strerror(errno));
  return options;
}

static struct recipe prepare(const struct replay_options *options, const json_t *manifest) {
  make_stage();
  struct recipe recipe = stage_bundle(options->bundle, manifest, stage, options->target);
  if (options->timeout_seconds) recipe.timeout_seconds = options->timeout_seconds;
  if (options->memory_mb) recipe.memory_mb = options->memory_mb;
  if (options->target && reserves_shadow(options->target)) recipe.address_space_mb = 0;
  ask_isolation(&recipe, options->no_sandbox, &options->vm);
  if (options->no_sandbox) {
    recipe.cwd = format("%s/root%s", stage, recipe.cwd);
    make_folders(recipe.cwd);
  }
  choose_isolation(&recipe);
  return recipe;
}

static struct outcome run_until_crash(const struct recipe *recipe, const char *input) {
  struct outcome outcome = try_input(recipe, input);
  for (int runs = 1; runs < TRIES && outcome.ending == NO_CRASH && !interruption; runs++) {
    outcome_free(&outcome);
    outcome = try_input(recipe, input);
  }
  if (interruption) exit(128 + interruption);
  return outcome;
}

static void print_crash(const char *verdict, const json_t *crash) {
  char *title = crash_title(crash);
  print_line("%s: %s, stack hash %s", verdict, title, text_at(crash, "stack_hash"));
  free(title);
}

static int conclude(const json_t *manifest, const struct recipe *recipe,
                    const struct outcome *outcome) {
  const json_t *recorded = json_object_get(manifest, "crash");
  if (outcome->ending == CRASH) {
    bool same = same_bug(outcome->crash, recorded);
    if (!has_hash(outcome, text_at(recorded, "stack_hash"))) print_crash("recorded", recorded);
    print_crash(same ? "same bug" : "another bug", outcome->crash);
    return STATUS_CRASH;
  }
  if (outcome->ending == UNKNOWN) {
    print_line("unknown: %s", outcome->reason);
    return STATUS_UNKNOWN;
  }
  char *missing = find_missing_file(manifest, recipe);
  if (missing) {
    print_line("unknown: it did not crash, but it lacks %s, which the recorded run read", missing);
    free(missing);
    return STATUS_UNKNOWN;
  }
  if (!recipe->vm && flag_at(json_object_get(manifest, "run"), "vm")) {
    print_line(
        "unknown: it did not crash, but it was recorded as root in a virtual machine (--vm)");
    return STATUS_UNKNOWN;
  }
  print_line("no crash in %d runs (%s); when recorded it crashed %lld of %lld", TRIES,
             outcome->reason, number_at(recorded, "reproduced"), number_at(recorded, "runs"));
  return STATUS_NO_CRASH;
}

static _Noreturn void refuse(const char *bundle, const char *problem) {
  if (access(join_path(bundle, MANIFEST_NAME), F_OK) != 0 && errno != EACCES)
    fail("refusing the bundle %s: " MANIFEST_NAME ": %s. " WHAT_A_BUNDLE_IS, bundle,
         strerror(errno));
  fail("refusing the bundle %s: %s%s", bundle, problem,
       starts_with(problem, DAMAGED)
           ? "\nWas it edited, or copied in part? Copy it again, or run 'closurex triage' again."
           : "");
}

int replay_main(int argc, char **argv) {
  set_failure_status(STATUS_UNKNOWN);
  struct replay_options options = parse_options(argc, argv);
  char *problem = NULL;
  json_t *manifest = load_manifest(options.bundle, &problem);
  if (!manifest) refuse(options.bundle, problem);
  struct recipe recipe = prepare(&options, manifest);
  char *input = entry_file(options.bundle, json_object_get(manifest, "input"));
  struct outcome outcome = run_until_crash(&recipe, input);
  print_run(stderr, &recipe, &outcome.run);
  print_differences(manifest, &recipe, options.target != NULL);
  int status = conclude(manifest, &recipe, &outcome);
  outcome_free(&outcome);
  free(input);
  json_decref(manifest);
  return status;
}
