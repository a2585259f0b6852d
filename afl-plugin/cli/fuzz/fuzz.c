// `closurex fuzz`: a launcher for stock afl-fuzz. Exchanging finds is AFL++'s job, and placing and
// restarting ranks is the cluster's.
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/commands.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/fuzz/guard.h"
#include "afl-plugin/cli/fuzz/view.h"
#include "afl-plugin/cli/triage/vm/guest.h"

enum { DONE, GAVE_UP, FAILED, BY_SIGNAL = 128 };
enum { TICK_NS = 250000000, LOOK_PERIOD_MS = 2000 };

struct campaign {
  struct fuzz_options options;
  struct place place;
  struct worker *workers;
  struct view view;
  int signal; // the one that ended it, or 0
};

static void check_plan(const struct fuzz_options *options, const struct place *place) {
  if (options->sanitizer && place->jobs == 1 && !place->in_cluster)
    fail("--sanitizer needs a second instance to run it. Add -j 2, or make that build the target.");
  if (options->no_sandbox && options->input_file && options->input_file[0] == '/' &&
      place->jobs > 1)
    fail("without a sandbox, all instances would write their input to %s. Give -f a name in the "
         "working folder, or add -j 1.",
         options->input_file);
}

static void warn_of_core_handler(void) {
  char *pattern = read_file("/proc/sys/kernel/core_pattern", 4096, NULL);
  if (pattern && pattern[0] == '|')
    notice("this system hands crashes to a program, which may make them look like hangs.\n"
           "'sudo sysctl kernel.core_pattern=core' stops that.");
  free(pattern);
}

static void hire_workers(struct campaign *campaign) {
  const struct fuzz_options *options = &campaign->options;
  size_t count = (size_t)campaign->place.jobs;
  enum isolation isolation = choose_confinement(options);
  campaign->workers = allocate(count, sizeof *campaign->workers);
  for (size_t job = 0; job < count; job++) {
    struct role role = make_role(options, &campaign->place, (int)job);
    campaign->workers[job] = make_worker(options, &role, isolation);
  }
  if (isolation != VIRTUAL_MACHINE) warn_of_core_handler();
  const char *confined = options->vm.wanted ? "each in a virtual machine" : "each in a sandbox";
  print_line("Fuzzing with %zu instance%s in %s, as rank %d, %s.", count, plural(count),
             options->out_as_given, campaign->place.rank,
             options->no_sandbox ? "with no sandbox" : confined);
  campaign->view = make_view(campaign->workers, count);
}

static sigset_t awaited_signals(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hang_up;
  sigaction(SIGHUP, NULL, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP); // as it is under nohup
  return signals;
}

// Returns whether any is running, or will be.
static bool tend_workers(struct campaign *campaign, bool ending) {
  bool busy = false;
  for (int job = 0; job < campaign->place.jobs; job++) {
    struct worker *worker = &campaign->workers[job];
    if (ending) dismiss_worker(worker);
    char *news = tend_worker(worker);
    if (news) {
      clear_view(&campaign->view);
      notice("%s", news);
    }
    free(news);
    busy = busy || worker->state == WORKER_RUNNING || worker->state == WORKER_WAITING;
  }
  return busy;
}

static void supervise(struct campaign *campaign) {
  sigset_t signals = awaited_signals();
  sigset_t before;
  sigprocmask(SIG_BLOCK, &signals, &before);
  int64_t end =
      campaign->options.seconds ? now_ms() + 1000LL * campaign->options.seconds : INT64_MAX;
  int64_t next_look = now_ms() + LOOK_PERIOD_MS;
  while (tend_workers(campaign, campaign->signal || now_ms() >= end)) {
    int signal = sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = TICK_NS});
    if (signal > 0 && !campaign->signal && now_ms() < end) campaign->signal = signal;
    if (now_ms() < next_look) continue;
    next_look = now_ms() + LOOK_PERIOD_MS;
    for (int job = 0; job < campaign->place.jobs; job++)
      keep_finds(&campaign->workers[job].kept, true);
    update_view(&campaign->view);
  }
  close_view(&campaign->view);
  sigprocmask(SIG_SETMASK, &before, NULL);
}

static int run_triage(const struct fuzz_options *options) {
  // A path that is not absolute could be taken for an option.
  char *out_dir =
      options->out_as_given[0] == '-' ? options->out_dir : (char *)options->out_as_given;
  static struct strings words; // triage keeps some
  strings_add_all(&words, "triage", out_dir, "-o", options->bundles,
                  options->no_sandbox ? "--no-sandbox" : NULL, NULL);
  add_vm_words(&options->vm, &words);
  optind = 0;
  return triage_main((int)words.count, words.items);
}

static int triage_alone(const struct fuzz_options *options) {
  if (options->no_triage || options->dry_run) return DONE;
  return run_triage(options) == FAILED ? FAILED : DONE;
}

static int conclude(const struct campaign *campaign) {
  const struct fuzz_options *options = &campaign->options;
  int given_up = 0;
  size_t finds = 0;
  for (int job = 0; job < campaign->place.jobs; job++) {
    const struct worker *worker = &campaign->workers[job];
    given_up += worker->state == WORKER_GIVEN_UP;
    finds += json_object_size(worker->kept.crashes) + json_object_size(worker->kept.hangs);
  }
  bool failed = given_up == campaign->place.jobs;
  if (!options->no_triage && campaign->place.rank == 0 && (!failed || finds))
    failed = run_triage(options) == FAILED || failed;
  if (campaign->signal && options->seconds) return BY_SIGNAL + campaign->signal;
  if (failed) return FAILED;
  return given_up ? GAVE_UP : DONE;
}

int fuzz_main(int argc, char **argv) {
  if (argc > 4 && strcmp(argv[1], GUARD_ARGUMENT) == 0) return guard_main(argv + 2);
  if (argc == 2 && strcmp(argv[1], GUEST_ARGUMENT) == 0) serve_as_guest(guard_main);
  static struct campaign campaign;
  campaign.options = parse_fuzz_options(argc, argv);
  if (campaign.options.only_triage) return triage_alone(&campaign.options);
  campaign.place = find_place(&campaign.options);
  check_plan(&campaign.options, &campaign.place);
  for (int job = 0; campaign.options.dry_run && job < campaign.place.jobs; job++) {
    struct role role = make_role(&campaign.options, &campaign.place, job);
    print_role(&role);
  }
  if (campaign.options.dry_run) return DONE;
  signal(SIGCHLD, SIG_DFL);
  signal(SIGPIPE, SIG_IGN); // the campaign outlives a reader of its log
  hire_workers(&campaign);
  supervise(&campaign);
  return conclude(&campaign);
}
