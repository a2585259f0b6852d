/* Writes closurex_stats. */
#include "afl-plugin/runtime/server/stats.h"
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/server.h"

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
  cx_sys(readlink, "/proc/self/exe", target, sizeof target - 1);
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

static void save(const struct settings *settings, struct page *page) {
  cx_append(page->text, sizeof page->text, "\n");
  log_replace_file(settings,
                   settings->fuzzer.is_cmplog_server ? "closurex_stats.cmplog" : "closurex_stats",
                   page->text, cx_length(page->text));
}

void stats_write(void) {
  static const struct cx_outcome unpaid = {
      .what = "restoring has cost more than forking of late; it is tried again now and then",
      .cure = "have runs write to fewer pages that they have not written before"};
  const struct server *self = server();
  const struct plan *plan = self->plan;
  struct page page;
  if (!self->settings.fuzzer.out_folder[0]) return;
  put_heading(&page, self->start_time,
              plan->forking       ? &plan->obstacle
              : plan->single_runs ? &unpaid
                                  : NULL);
  put(&page, "input", "%s", input_map() ? "shared-memory" : "file");
  put(&page, "protocol", "%s", wire_uses_futex() ? "futex" : "pipes");
  put(&page, "snapshot", "%s", plan->forking ? "none" : plan->place);
  put(&page, "snapshot_reason", "%s", plan->forking ? "" : plan->why_there);
  put(&page, "snapshots", "%lu", self->tally->snapshots);
  const char *disabled = settings_find(&self->settings, "CLOSUREX_DISABLE");
  put(&page, "disabled", "%s", disabled ? disabled : "");
  put_runs(&page, self->tally);
  put_pages(&page, cx_counters());
  save(&self->settings, &page);
}

void stats_write_fallback(const struct settings *settings, const struct cx_outcome *obstacle) {
  struct page page;
  put_heading(&page, 0, obstacle);
  save(settings, &page);
}
