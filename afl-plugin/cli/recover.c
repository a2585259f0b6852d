// `closurex recover`: finishes rolling back the files of campaigns that were killed.
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/commands.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/common/text.h"

#if CLOSUREX_HAS_RUNTIME
#include "libclosurex/snapshot.h"
#endif

static const char usage[] =
    "Usage: closurex recover [FOLDER]\n"
    "\n"
    "Finishes rolling files back after a campaign with CLOSUREX_FILES=rollback was killed, as\n"
    "the next such campaign would. It overwrites nothing: a file that has been changed since\n"
    "stays, and whatever else is in the way is copied aside first. Running campaigns are left\n"
    "alone.\n"
    "\n"
    "FOLDER holds the journals. The default is $CLOSUREX_JOURNAL, or /var/tmp/closurex-UID.\n"
    "\n"
    "Exit status: 0 nothing is left to undo; 1 a journal could not be finished; 2 could not run.\n";

#if CLOSUREX_HAS_RUNTIME
static void tell(const char *text) { notice("%s", text); }

static int recover(const char *folder) {
  char root[CX_JOURNAL_PATH];
  long result = cx_journals_find(folder, root);
  if (result < 0)
    fail("cannot use the journals in %s: %s. The folder must be yours, and others must not be able "
         "to write it; run this as the campaign's user.",
         root, strerror((int)-result));
  struct cx_recovery outcome = cx_journals_recover(root, tell);
  char *shown = printable(root);
  printf("%s: %u journal%s finished, %u in use, %u failed\n", shown, outcome.finished,
         plural(outcome.finished), outcome.in_use, outcome.failed);
  free(shown);
  return outcome.failed > 0;
}
#else
static int recover(const char *folder) {
  (void)folder;
  fail("on this CPU ClosureX rolls no files back, so there is nothing to recover");
}
#endif

int recover_main(int argc, char **argv) {
  static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
  int code = getopt_long(argc, argv, "+:h", options, NULL);
  if (code == 'h') {
    fputs(usage, stdout);
    return 0;
  }
  if (code != -1) fail_bad_option(code, argv);
  if (argc - optind > 1) fail("give at most one folder; see 'closurex recover --help'");
  if (argv[optind] && !is_folder(argv[optind]))
    fail("%s is not a folder; give the one that CLOSUREX_JOURNAL named", argv[optind]);
  return recover(argv[optind] ?: getenv("CLOSUREX_JOURNAL"));
}
