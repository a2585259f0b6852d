// Shows how a campaign stands.
#include "afl-plugin/cli/fuzz/view.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/fuzz/reading.h"

enum { FIRST_LINE_MS = 10000, LINE_PERIOD_MS = 60000, USUAL_ROWS = 24 };

#define ROW "%-10s %-10s %9s %8s %8s %6s  %s"

struct figures {
  size_t running, crashes, hangs;
  unsigned long long runs, edges, last_find;
  double speed;
};

struct view make_view(const struct worker *workers, size_t count) {
  const char *terminal = getenv("TERM");
  struct view view = {.workers = workers,
                      .count = count,
                      .readings = json_array(),
                      .on_terminal =
                          isatty(STDOUT_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
                      .start_ms = now_ms()};
  view.next_line_ms = view.start_ms + FIRST_LINE_MS;
  for (size_t i = 0; i < count; i++) json_array_append_new(view.readings, json_object());
  return view;
}

static void take_readings(struct view *view) {
  for (size_t i = 0; i < view->count; i++)
    json_array_set_new(
        view->readings, i,
        take_reading(view->workers[i].kept.instance, json_array_get(view->readings, i)));
}

// Of the instances from `first` up to `end`. They find the same edges, so the most counts.
static struct figures sum_up(const struct view *view, size_t first, size_t end) {
  struct figures sum = {0};
  for (size_t i = first; i < end; i++) {
    const struct worker *worker = &view->workers[i];
    const json_t *reading = json_array_get(view->readings, i);
    sum.running += worker->state == WORKER_RUNNING;
    sum.speed += worker->state == WORKER_RUNNING ? decimal_at(reading, "execs_per_sec") : 0;
    sum.runs += count_at(reading, "execs_done");
    sum.crashes += json_object_size(worker->kept.crashes);
    sum.hangs += json_object_size(worker->kept.hangs);
    if (count_at(reading, "edges_found") > sum.edges) sum.edges = count_at(reading, "edges_found");
    if (count_at(reading, "last_find") > sum.last_find)
      sum.last_find = count_at(reading, "last_find");
  }
  return sum;
}

static char *span(long long seconds, const char *ending) {
  if (seconds < 0) seconds = 0;
  return format("%lld:%02lld:%02lld%s", seconds / 3600, seconds / 60 % 60, seconds % 60, ending);
}

static char *elapsed(const struct view *view) {
  return span((now_ms() - view->start_ms) / 1000, "");
}

static char *since_find(const struct figures *figures) {
  if (!figures->last_find) return copy_string("none yet");
  return span(time(NULL) - (long long)figures->last_find, " ago");
}

static char *table_row(const char *name, const char *state, struct figures figures) {
  char *since = since_find(&figures);
  char *row = format("%-10s %-10s %9.0f %8llu %8zu %6zu  %s", name, state, figures.speed,
                     figures.edges, figures.crashes, figures.hangs, since);
  free(since);
  return row;
}

// A line for each kind that is not among `shown`, to which it is added, from the first that has it.
static struct strings new_warnings(const struct view *view, struct strings *shown) {
  struct strings lines = {0};
  for (size_t i = 0; i < view->count; i++) {
    json_t *warnings = json_object_get(json_array_get(view->readings, i), "warnings");
    for (void *at = json_object_iter(warnings); at; at = json_object_iter_next(warnings, at)) {
      const char *kind = json_object_iter_key(at);
      if (strings_contain(shown, kind)) continue;
      strings_add(shown, copy_string(kind));
      strings_add(&lines, format("warning: %s: %s; see 'closurex status'",
                                 view->workers[i].role.name, text_at(warnings, kind)));
    }
  }
  return lines;
}

static size_t terminal_rows(void) {
  struct winsize size = {0};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : USUAL_ROWS;
}

// What does not fit is left out, because the cursor could not return to it.
static void draw_table(struct view *view) {
  static const char *const states[] = {"restarting", "running", "ended", "given up"};
  struct strings lines = {0};
  struct strings shown = {0};
  struct strings warnings = new_warnings(view, &shown);
  size_t rows = terminal_rows();
  strings_add(&lines,
              format(ROW, "INSTANCE", "STATE", "RUNS/S", "EDGES", "CRASHES", "HANGS", "LAST FIND"));
  for (size_t i = 0; i < view->count && view->count + warnings.count + 3 <= rows; i++)
    strings_add(&lines, table_row(view->workers[i].role.name, states[view->workers[i].state],
                                  sum_up(view, i, i + 1)));
  char *time = elapsed(view);
  strings_add(&lines, table_row("all", time, sum_up(view, 0, view->count)));
  for (size_t i = 0; i < warnings.count; i++) strings_add(&lines, copy_string(warnings.items[i]));
  clear_view(view);
  fputs("\033[?7l", stdout); // no wrapping
  for (size_t i = 0; i < lines.count && i + 1 < rows; i++, view->lines_drawn++)
    print_line("%s", lines.items[i]);
  fputs("\033[?7h", stdout);
  strings_free(&warnings);
  strings_free(&shown);
  strings_free(&lines);
  free(time);
}

static void log_totals(const struct view *view) {
  struct figures sum = sum_up(view, 0, view->count);
  char *time = elapsed(view);
  char *since = since_find(&sum);
  char *pace = sum.running
                   ? format("%zu of %zu running, %.0f runs/s", sum.running, view->count, sum.speed)
                   : format("%llu runs in all", sum.runs);
  print_line("%s  %s, %llu edges, %zu crash%s, %zu hang%s, last find %s", time, pace, sum.edges,
             sum.crashes, sum.crashes == 1 ? "" : "es", sum.hangs, plural(sum.hangs), since);
  free(pace);
  free(since);
  free(time);
}

static void log_new_warnings(struct view *view) {
  struct strings lines = new_warnings(view, &view->logged);
  for (size_t i = 0; i < lines.count; i++) print_line("%s", lines.items[i]);
  strings_free(&lines);
}

void update_view(struct view *view) {
  bool line_due = now_ms() >= view->next_line_ms;
  bool before_first_line = view->next_line_ms <= view->start_ms + FIRST_LINE_MS; // speed needs two
  if (view->on_terminal || line_due || before_first_line) take_readings(view);
  if (view->on_terminal) {
    draw_table(view);
  } else if (line_due) {
    view->next_line_ms = now_ms() + LINE_PERIOD_MS;
    log_totals(view);
    log_new_warnings(view);
  }
  fflush(stdout);
}

void clear_view(struct view *view) {
  if (view->lines_drawn) printf("\r\033[%dA\033[J", view->lines_drawn);
  view->lines_drawn = 0;
}

void close_view(struct view *view) {
  clear_view(view);
  take_readings(view);
  log_totals(view);
  log_new_warnings(view);
  fflush(stdout);
}
