/* What happens when runs cannot be served in place. */
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/stats.h"

void fallback_announce(const struct settings *settings, struct cx_outcome obstacle) {
  bool strict = settings->mode == MODE_STRICT;
  char reason[256] = "";
  cx_append_reason(reason, sizeof reason, obstacle);
  log_message(settings, "%s: %s. To run in place, %s.",
              strict ? "cannot restore in place, and CLOSUREX_MODE is strict"
                     : "forking for each run, at the fork server's speed",
              reason, obstacle.cure);
  stats_write_fallback(settings, &obstacle);
  if (strict) cx_exit_now(1);
}

void fallback_to_afl(const struct settings *settings, struct cx_outcome obstacle) {
  fallback_announce(settings, obstacle);
  if (settings->warm_up) {
    log_message(settings, "CLOSUREX_WARM_UP needs runs in place. Unset it.");
    cx_exit_now(EXIT_BAD_SETTING);
  }
  if (settings->fuzzer.is_persistent && !fuzzer_fork_for_each_run())
    log_message(settings, "a persistent harness runs in AFL++'s own loop, where each input meets "
                          "the state that earlier ones left");
}
