/* Writes closurex_stats. */
#include "afl-plugin/runtime/server/stats.h"
#include "afl-plugin/runtime/server/account.h"
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/warm-up.h"

enum { FORMAT_VERSION = 1, KEY_WIDTH = 18 };

struct page {
  char text[12288];
};

/* Starts a line. Its value may be added to until the next one starts. */
__attribute__((format(printf, 3, 4))) static void put(struct page *page, const char *key,
                                                      const char *format, ...) {
  cx_append(page->text, sizeof page->text, page->text[0] ? "\n%s" : "%s", key);
  for (size_t column = cx_length(key); column < KEY_WIDTH; column++)
    cx_append(page->text, sizeof page->text, " ");
  cx_append(page->text, sizeof page->text, ": ");
  char *value = page->text + cx_length(page->text);
  va_list arguments;
  va_start(arguments, format);
  cx_append_list(page->text, sizeof page->text, format, arguments);
  va_end(arguments);
  for (; *value; value++)
    if ((unsigned char)*value < ' ') *value = '?';
}

static void put_heading(struct page *page, int64_t start_time, const struct cx_outcome *obstacle) {
  char target[1024] = "";
  int64_t now = cx_clock(CLOCK_REALTIME) / 1000000;
  cx_read_link("/proc/self/exe", target, sizeof target);
  page->text[0] = '\0';
  put(page, "format_version", "%d", FORMAT_VERSION);
  put(page, "start_time", "%ld", start_time ? start_time : now);
  put(page, "last_update", "%ld", now);
  put(page, "pid", "%ld", start_time ? (long)server()->origin : cx_sys(getpid));
  put(page, "target", "%s", target);
  put(page, "mode", "%s", obstacle ? "fork" : "in-place");
  put(page, "mode_reason", "%s", "");
  if (obstacle) cx_append_reason(page->text, sizeof page->text, *obstacle);
  put(page, "mode_cure", "%s", obstacle ? obstacle->cure : "");
}

static void put_runs(struct page *page, const struct tally *tally) {
  put(page, "runs", "%lu", tally->in_place + tally->replaced + tally->forked);
  put(page, "runs_in_place", "%lu", tally->in_place);
  put(page, "runs_sealed", "%lu", tally->sealed);
  put(page, "seals_broken", "%lu", tally->seals_broken);
  put(page, "runs_quiet", "%lu", tally->quiet);
  put(page, "runs_replaced", "%lu", tally->replaced);
  put(page, "runs_forked", "%lu", tally->forked);
  char causes[2048] = "";
  for (int cause = 0; cause < CX_CAUSE_COUNT; cause++) {
    if (!tally->replaced_by[cause]) continue;
    if (causes[0]) cx_append(causes, sizeof causes, " ");
    cx_append_cause(causes, sizeof causes, cause);
    cx_append(causes, sizeof causes, "=%lu", tally->replaced_by[cause]);
  }
  put(page, "replaced_by", "%s", causes);
  put(page, "cache_hits", "%lu", tally->cache_hits);
  put(page, "cache_misses", "%lu", tally->cache_misses);
}

static void put_times(struct page *page, const struct tally *tally) {
  enum { COMMONEST = 8 };
  const struct cx_counters *counters = cx_counters();
  put(page, "micros_program", "%ld", tally->program_micros);
  put(page, "micros_restoring", "%ld", tally->restoring_micros);
  put(page, "micros_watched", "%ld", account_watched_micros());
  put(page, "micros_new_processes", "%ld", tally->new_process_micros);
  put(page, "micros_forked_run", "%ld", account_forked_run_micros());
  put(page, "watched_calls", "%lu", counters->watched_calls);
  char calls[1024] = "";
  for (size_t call = 0; call < CX_COUNT(counters->watched); call++) {
    if (!counters->watched[call] ||
        counters->watched[call] < counters->watched_calls / 4 / COMMONEST)
      continue;
    if (calls[0]) cx_append(calls, sizeof calls, " ");
    cx_append_cause(calls, sizeof calls, (int)call);
    cx_append(calls, sizeof calls, "=%lu", counters->watched[call]);
  }
  put(page, "watched_by", "%s", calls);
}

static const char *use_of_input(const struct tally *tally) {
  enum { ENOUGH_RUNS = 100 };
  uint64_t runs = tally->in_place + tally->replaced + tally->forked;
  if (tally->input_was_read) return "yes";
  return runs >= ENOUGH_RUNS && tally->never_read >= runs - runs / 10 ? "no" : "unknown";
}

static void put_files(struct page *page) {
  const struct cx_rollback_counters *rollback = cx_rollback_counters();
  struct stat input = {0}, file = {0};
  const char *left = "";
  put(page, "files", "%s", rollback ? "rollback" : "real");
  if (rollback) {
    put(page, "files_changes", "%lu", rollback->changes);
    put(page, "files_refusals", "%lu", rollback->refusals);
    put(page, "files_refusal", "%s", rollback->refusal);
  }
  for (size_t i = CX_COUNT(cx_counters()->left_files); i--;) {
    const char *name = cx_counters()->left_files[i];
    if (*name &&
        (!input_identify(&input) || cx_stat(name, &file) < 0 || !cx_same_file(&input, &file)))
      left = name;
  }
  put(page, "file_left", "%s", left);
}

static void put_pages(struct page *page, const struct cx_counters *counters) {
  uint64_t tenths = 10 * counters->changed_pages / CX_MAX(counters->restores, 1UL);
  put(page, "hot_pages", "%d", (int)counters->hot_pages);
  put(page, "dirty_pages", "%lu.%lu", tenths / 10, tenths % 10);
  put(page, "scans", "%lu", counters->scans);
  put(page, "full_scans", "%lu", counters->full_scans);
  put(page, "seal_broken_by", "%s", "");
  if (counters->seal_breaker)
    cx_append_cause(page->text, sizeof page->text, counters->seal_breaker - 1);
  put(page, "hot_addresses", "%s", "");
  for (size_t i = 0; i < CX_MIN(counters->program_page_count, CX_COUNT(counters->program_pages));
       i++)
    cx_append(page->text, sizeof page->text, i ? " 0x%lx" : "0x%lx", counters->program_pages[i]);
}

static void put_warm_up(struct page *page, const struct warm_up *self) {
  put(page, "warm_up_inputs", "%d", self ? (int)self->set.count : 0);
  if (!self) return;
  put(page, "warm_up_folder", "%s", server()->settings.warm_up ? server()->settings.warm_up : "");
  warm_set_append_folder(&self->set, page->text, sizeof page->text);
  put(page, "warm_up_obstacle", "%s", self->obstacle);
  put(page, "cold_runs", "%lu", self->cold_runs);
  put(page, "cold_crashes", "%lu", self->cold_crashes);
}

/* There may be a -w server for each of several binaries. */
static void name_file(const struct settings *settings, char *name, size_t size) {
  cx_append(name, size,
            settings->fuzzer.role == SERVER_CMPLOG ? "closurex_stats.cmplog" : "closurex_stats");
  if (settings->fuzzer.role != SERVER_SANITIZER) return;
  char target[1024];
  cx_read_link("/proc/self/exe", target, sizeof target);
  const char *program = target;
  for (const char *at = target; *at; at++)
    if (*at == '/') program = at + 1;
  cx_append(name, size, ".sanitizer-%s", program);
}

static void save(const struct settings *settings, struct page *page) {
  char name[64] = "";
  name_file(settings, name, sizeof name);
  cx_append(page->text, sizeof page->text, "\n");
  size_t size = cx_length(page->text);
  if (log_replace_file(settings, name, page->text, size) || !server() || cx_held_fd() < 0) return;
  if (cx_sys(pwrite64, cx_held_fd(), page->text, size, 0) > 0)
    cx_sys(ftruncate, cx_held_fd(), size);
}

long stats_open(const struct settings *settings) {
  char path[sizeof settings->fuzzer.out_folder + 64];
  if (!settings->fuzzer.out_folder[0]) return -ENOENT;
  struct page page;
  put_heading(&page, 0, NULL);
  put_runs(&page, server()->tally);
  save(settings, &page);
  cx_format(path, "%s/", settings->fuzzer.out_folder);
  name_file(settings, path, sizeof path);
  return cx_open(path, O_WRONLY);
}

void stats_write(void) {
  static const struct cx_outcome unpaid = {
      .what = "restoring has cost more than forking of late; it is tried again now and then",
      .cure = "have runs write to fewer pages that they have not written before"};
  static const struct cx_outcome outrun = {
      .what = "new runners, watched calls and restoring have cost more than forking of late; it is "
              "tried again now and then",
      .cure = "remove what replaces runners, or the commonest watched calls"};
  const struct server *self = server();
  const struct plan *plan = self->plan;
  struct page page;
  if (!self->settings.fuzzer.out_folder[0]) return;
  put_heading(&page, self->start_time,
              plan->forking                                  ? &plan->obstacle
              : account_prefers_forking()                    ? &outrun
              : plan->account.single_runs && !plan->personal ? &unpaid
                                                             : NULL);
  put(&page, "input", "%s", input_map() ? "shared-memory" : "file");
  put(&page, "protocol", "%s", wire_uses_futex() ? "futex" : "pipes");
  put(&page, "snapshot", "%s", plan->forking ? "none" : plan->place);
  put(&page, "snapshot_reason", "%s", plan->forking ? "" : plan->why_there);
  put(&page, "snapshots", "%lu", self->tally->snapshots);
  const char *disabled = settings_find(&self->settings, "CLOSUREX_DISABLE");
  put(&page, "disabled", "%s", disabled ? disabled : "");
  put_runs(&page, self->tally);
  put_times(&page, self->tally);
  put(&page, "input_read", "%s", use_of_input(self->tally));
  put(&page, "threads_lost", "%ld", self->threads_lost);
  put(&page, "threads_kept", "%lu", plan->forking ? 0 : plan->kept_threads);
  put(&page, "in_the_way", "%s", plan->forking ? "" : plan->in_the_way);
  put(&page, "tied_to_process", "%s", plan->personal && !plan->forking ? plan->personal : "");
  put_files(&page);
  put_warm_up(&page, warm_up());
  put_pages(&page, cx_counters());
  save(&self->settings, &page);
}

void stats_write_fallback(const struct settings *settings, const struct cx_outcome *obstacle) {
  struct page page;
  put_heading(&page, 0, obstacle);
  save(settings, &page);
}
