// One server chooses warm-up inputs as in a campaign, and the later ones are held to its choice.
#include "afl-plugin/cli/verify/warm-up.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/verify/server.h"

#define VARIABLE "CLOSUREX_WARM_UP"

enum { REPEATS = 4 };

// The runtime judges an input once it has been repeated, as afl-fuzz does, and another has come.
static void let_runtime_choose(struct session *session) {
  const struct sequence *corpus = &session->corpus;
  struct server server;
  struct stats stats = {0};
  server_start(&server, &session->target, IN_PLACE);
  for (size_t i = 0; i < corpus->count && !(i && budget_is_spent(&session->budget)); i++) {
    const struct input *input = corpus->items[i];
    progress_show("looking for set-up on first use", i, corpus->count);
    for (int run = 0; run < REPEATS; run++)
      if (server_run(&server, input->path, input->content, input->limit_ms) != 0) break;
  }
  server_run(&server, "an empty input", (struct bytes){"", 0}, session->target.timeout_ms);
  server_hang_up(&server);
  server_stop(&server);
  stats_read(session->target.out_dir, "closurex_stats", &stats);
  char *folder = join_path(session->target.out_dir, stats_text(&stats, "warm_up_folder"));
  setenv(VARIABLE, stats_count(&stats, "warm_up_inputs") ? folder : "none", 1);
  free(folder);
  stats_free(&stats);
}

static void load(struct target *target, const char *folder) {
  for (;;) {
    char *path = format("%s/%zu", folder, target->warm_ups + 1);
    struct bytes input = {0};
    input.data = read_file(path, INPUT_LIMIT, &input.size);
    if (!input.data && errno != ENOENT) fail("cannot read %s: %s", path, strerror(errno));
    free(path);
    if (!input.data) return;
    target->warm_up = reallocate(target->warm_up, target->warm_ups + 1, sizeof input);
    target->warm_up[target->warm_ups++] = input;
  }
}

void settle_warm_up(struct session *session) {
  // A target from an earlier release knows nothing of this.
  if (!stats_has(&session->stats, "warm_up_folder") || session->target.warm_ups) return;
  const char *folder = getenv(VARIABLE);
  // With rollback a forked child's loop has one iteration only.
  if ((!folder || !*folder) && strcmp(stats_text(&session->stats, "files"), "rollback") == 0)
    setenv(VARIABLE, "none", 1);
  else if (!folder || !*folder)
    let_runtime_choose(session);
  folder = getenv(VARIABLE);
  if (folder && strcmp(folder, "none") != 0) load(&session->target, folder);
}
