// `closurex verify`: its command line, and the order of its steps.
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/commands.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/verify/examine.h"
#include "afl-plugin/cli/verify/processes.h"
#include "afl-plugin/cli/verify/report.h"
#include "afl-plugin/cli/verify/survey.h"

enum { DEFAULT_TIMEOUT_MS = 1000, LONGEST_TIMEOUT_MS = 3600000, LONGEST_BUDGET = 1000000 };

static const char usage[] =
    "Usage: closurex verify -i CORPUS [OPTIONS] -- TARGET [ARGUMENTS]\n"
    "\n"
    "Runs each input under the fork server, and in place after other inputs, and compares\n"
    "outcome, output, coverage and the files written. @@ stands for the input file; without\n"
    "it the input is standard input. TARGET runs in the current folder, as under afl-fuzz.\n"
    "\n"
    "  -i CORPUS           a file, a folder or an afl-fuzz output folder; may be repeated\n"
    "  -t MS               the timeout for one run (default 1000)\n"
    "  -e EXTENSION        the ending of the input file's name, as for afl-fuzz\n"
    "  -f FILE             write each input to FILE, as for afl-fuzz\n"
    "  --reference BINARY  take outcome and output from this plain afl-clang-fast build\n"
    "  --ignore ASPECT     do not compare stdout, stderr, coverage or files; may be repeated\n"
    "  --ignore-file GLOB  do not compare the files of this name; may be repeated\n"
    "  --budget SECONDS    end after about this long, with as many inputs as fit\n"
    "  --seed N            the seed for shuffling (default 1)\n"
    "  --json              print the report as JSON\n"
    "\n"
    "Exit status: 0 same; 1 different; 2 could not run, or inconclusive.\n";

struct request {
  struct strings sources;
  const char *reference, *file, *extension;
  bool json, help;
};

static unsigned aspect_to_ignore(const char *name) {
  for (int aspect = OUTPUT; aspect < ASPECTS; aspect++)
    if (strcmp(name, aspect_names[aspect]) == 0) return ASPECT(aspect);
  fail("--ignore takes stdout, stderr, coverage or files, not '%s'", name);
}

static void read_options(int argc, char **argv, struct request *request, struct session *session) {
  static const struct option options[] = {{"reference", required_argument, NULL, 'R'},
                                          {"ignore", required_argument, NULL, 'I'},
                                          {"ignore-file", required_argument, NULL, 'F'},
                                          {"budget", required_argument, NULL, 'B'},
                                          {"seed", required_argument, NULL, 'S'},
                                          {"json", no_argument, NULL, 'J'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  for (int code = 0; (code = getopt_long(argc, argv, "+:i:t:e:f:h", options, NULL)) != -1;) {
    switch (code) {
    case 'i': strings_add(&request->sources, copy_string(optarg)); break;
    case 't':
      session->target.timeout_ms = (int)count_option("-t", optarg, 1, LONGEST_TIMEOUT_MS);
      break;
    case 'e': request->extension = optarg; break;
    case 'f': request->file = optarg; break;
    case 'R': request->reference = optarg; break;
    case 'I': session->ignored |= aspect_to_ignore(optarg); break;
    case 'F': strings_add(&session->target.watch.ignored, copy_string(optarg)); break;
    case 'B': session->budget.seconds = count_option("--budget", optarg, 1, LONGEST_BUDGET); break;
    case 'S': session->seed = count_option("--seed", optarg, 0, INT64_MAX); break;
    case 'J': request->json = true; break;
    case 'h': request->help = true; break;
    default: fail_bad_option(code, argv);
    }
  }
}

// A pipe that landed on a closed standard descriptor would not reach the target.
static void occupy_standard_descriptors(void) {
  int fd = 0;
  while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO) continue;
  if (fd >= 0) close(fd);
}

static void prepare(struct session *session, const struct request *request, char **command) {
  if (!request->sources.count) fail("no corpus: give -i CORPUS; see 'closurex verify --help'");
  if (!command[0]) fail("no target: give it after --; see 'closurex verify --help'");
  // afl-fuzz would overwrite the file; here it may well be someone's only copy of an input.
  if (request->file && access(request->file, F_OK) == 0)
    fail("%s exists, and -f would overwrite it. Remove it first.", request->file);
  if (request->reference && rolls_files_back())
    fail("a plain build cannot roll its files back. Leave out --reference, or unset "
         "CLOSUREX_FILES.");
  budget_start(&session->budget);
  occupy_standard_descriptors();
  session->target.closurex = binary_examine(command[0]);
  if (request->reference) session->target.reference = binary_examine(request->reference);
  session->corpus = corpus_load(&request->sources, &session->skipped);
  catch_interruptions();
  target_prepare(&session->target, command, request->file, request->extension);
  if (!(session->ignored & ASPECT(FILES)))
    watch_start(&session->target.watch, session->target.out_dir, session->target.input_path);
}

// The runtime learns where the input is from the fuzzer's -e and -f, in /proc/PID/cmdline, where it
// reads only as far as afl-fuzz would. So our arguments, which have been copied, make way for them.
static void show_input_options(int argc, char **argv, const struct request *request) {
  if (!request->file && !request->extension) return;
  char *option = request->file ? format("-f%s", request->file) : format("-e%s", request->extension);
  memset(argv[0], 0, (size_t)(strchr(argv[argc - 1], '\0') - argv[0]));
  memcpy(argv[0], option, strlen(option) + 1);
  free(option);
}

static bool compare(struct session *session) {
  bool surveyed = survey(session);
  if (surveyed) examine(session);
  return surveyed;
}

static bool is_mostly_unstable(const struct sequence *corpus) {
  size_t unstable = 0;
  size_t same = 0;
  for (size_t i = 0; i < corpus->count; i++) {
    const struct input *input = corpus->items[i];
    enum verdict verdict = input_verdict(input);
    if (verdict == UNSTABLE && !input->near_timeout) unstable++;
    if (verdict == SAME && input->expected.status != TIMED_OUT) same++;
  }
  return unstable > same;
}

// A campaign has one address layout, but each of our servers has its own. Random layouts come first
// all the same, because a fault in restoring may need one.
static enum conclusion verify(struct session *session, bool as_json) {
  bool surveyed = compare(session);
  if (surveyed && !session->difference_count && is_mostly_unstable(&session->corpus) &&
      !budget_is_spent(&session->budget) && target_fix_layout(&session->target)) {
    session_start_over(session);
    surveyed = compare(session);
  }
  progress_clear();
  enum conclusion conclusion = INCONCLUSIVE;
  json_t *report = make_report(session, surveyed, &conclusion);
  if (as_json)
    print_json(json_incref(report));
  else
    print_verify_report(report);
  json_decref(report);
  return conclusion;
}

int verify_main(int argc, char **argv) {
  struct request request = {0};
  struct session session = {.target.timeout_ms = DEFAULT_TIMEOUT_MS, .seed = 1};
  int status = 0;
  read_options(argc, argv, &request, &session);
  if (request.help) {
    fputs(usage, stdout);
  } else {
    prepare(&session, &request, argv + optind);
    show_input_options(argc, argv, &request);
    status = (int)verify(&session, request.json);
  }
  session_free(&session);
  strings_free(&request.sources);
  return status;
}
