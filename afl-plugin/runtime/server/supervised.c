/* See supervised.h. */
#include "afl-plugin/runtime/server/supervised.h"
#include "afl-plugin/runtime/server/log.h"

/* For messages from our other processes too, whose parent is not the fuzzer. */
static struct teller {
  struct settings settings;
  pid_t first;
} * teller;

static void tell(const char *text) {
  struct settings settings = teller->settings;
  settings.fuzzer.is_attached &= cx_sys(getpid) == teller->first;
  log_message(&settings, "%s", text);
}

bool supervised_is_wanted(const struct settings *settings) { return settings->rolls_back; }

/* A fuzzer's servers take turns. In containers of their own, two fuzzers may have one pid. */
static uint64_t name_instance(const struct fuzzer *fuzzer) {
  uint64_t name = fuzzer->is_attached ? cx_sys(getppid) : cx_sys(getpid);
  for (const char *at = fuzzer->out_folder; *at; at++) name = name * 31 + (unsigned char)*at;
  return name;
}

/* The program may overwrite its environment, and may change its folder. */
static const char *keep(const char *text) {
  char *copy = text && *text ? cx_allocate(cx_length(text) + 1, false) : NULL;
  if (copy) cx_copy(copy, text, cx_length(text));
  return copy;
}

/* Start-up must not meet what a killed campaign has left, so that is undone first. */
static struct cx_outcome enable_rollback(const struct settings *settings) {
  char root[CX_JOURNAL_PATH];
  const char *chosen = settings_find(settings, "CLOSUREX_JOURNAL");
  long result = cx_journals_find(chosen, root);
  if (result < 0) {
    log_message(settings,
                "CLOSUREX_FILES=rollback cannot keep its journal in %s: %s. Set CLOSUREX_JOURNAL "
                "to a folder of your own that others cannot write",
                root, cx_error_text(result));
    cx_exit_now(EXIT_BAD_SETTING);
  }
  CX_TRY(cx_rollback_recover(root, tell));
  struct cx_rollback_settings rollback = {chosen && *chosen ? keep(root) : NULL,
                                          keep(settings_find(settings, "__CLOSUREX_WRITTEN")),
                                          name_instance(&settings->fuzzer), tell};
  return cx_need_memory(cx_rollback_enable(&rollback));
}

struct cx_outcome supervised_enable(const struct settings *settings) {
  if (!supervised_is_wanted(settings)) return CX_OK;
  CX_TRY(cx_need_memory(teller = cx_allocate(sizeof *teller, false)));
  *teller = (struct teller){*settings, (pid_t)cx_sys(getpid)};
  CX_TRY(cx_supervisor_try());
  return settings->rolls_back ? enable_rollback(settings) : CX_OK;
}

void supervised_refuse(const struct settings *settings, struct cx_outcome obstacle) {
  char reason[800] = "";
  if (!obstacle.action || !supervised_is_wanted(settings)) return;
  cx_append_reason(reason, sizeof reason, obstacle);
  if (obstacle.action == CX_FAIL)
    log_message(settings, "%s", reason);
  else
    log_message(settings, "CLOSUREX_FILES=rollback cannot work here: %s. Set it to real, or %s.",
                reason, obstacle.cure);
  cx_exit_now(EXIT_BAD_SETTING);
}

/* A program that a run starts inherits the settings, and is watched already. */
void supervised_run_alone(const struct settings *settings) {
  if (!supervised_is_wanted(settings) || cx_rollback_is_in_force()) return;
  supervised_refuse(settings, cx_create(UINT32_MAX));
  supervised_refuse(settings, supervised_enable(settings));
  supervised_refuse(settings, cx_supervise_alone());
}
