// A campaign's edges and speed over time, from its instances' plot_data.
#include "afl-plugin/cli/status/history.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/options.h"

enum { TIME, EXECS, EDGES, COLUMNS };
static const char *const column_names[COLUMNS] = {"relative_time", "total_execs", "edges_found"};

// One instance's rows, as they are added.
struct walk {
  struct history *history;
  double start; // in the campaign's time
  double last[COLUMNS];
};

static size_t step_at(const struct history *history, double time) {
  double step = time / history->seconds * STEPS;
  return step < STEPS ? (size_t)step : STEPS - 1;
}

// The runs since the last row are spread evenly over the time between the two.
static void add_row(struct walk *walk, const double row[COLUMNS]) {
  struct history *history = walk->history;
  double from = walk->start + walk->last[TIME];
  double to = walk->start + row[TIME];
  if (to <= from) return;
  double width = history->seconds / STEPS;
  double rate = (row[EXECS] - walk->last[EXECS]) / (to - from);
  size_t last_step = step_at(history, to);
  for (size_t step = step_at(history, from); rate > 0 && step <= last_step; step++) {
    double start = (double)step * width;
    double overlap = (to < start + width ? to : start + width) - (from > start ? from : start);
    if (overlap > 0) history->speed[step] += rate * overlap / width;
  }
  if (row[EDGES] > history->edges[last_step]) history->edges[last_step] = row[EDGES];
  memcpy(walk->last, row, sizeof walk->last);
}

static char *next_field(char **rest) {
  char *field = strsep(rest, ",");
  field += strspn(field, "# \xef\xbb\xbf");
  field[strcspn(field, " \r\n")] = '\0';
  return field;
}

static void find_columns(char *heading, int places[COLUMNS]) {
  for (int place = 0; heading; place++) {
    const char *name = next_field(&heading);
    for (int column = 0; column < COLUMNS; column++)
      if (strcmp(name, column_names[column]) == 0) places[column] = place;
  }
}

// A row that lacks its line end may still be being written.
static bool parse_row(char *line, const int places[COLUMNS], double row[COLUMNS]) {
  if (!strchr(line, '\n')) return false;
  int found = 0;
  for (int place = 0; line && found < COLUMNS; place++) {
    const char *field = next_field(&line);
    for (int column = 0; column < COLUMNS; column++)
      found += places[column] == place && parse_decimal(field, &row[column]);
  }
  return found == COLUMNS;
}

static void add_plot(struct walk *walk, const char *folder) {
  char *path = join_path(folder, "plot_data");
  FILE *file = is_file(path) ? fopen(path, "re") : NULL;
  free(path);
  if (!file) return;
  int places[COLUMNS] = {-1, -1, -1};
  double row[COLUMNS] = {0};
  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, file) > 0;) {
    if (strchr(line, '#'))
      find_columns(line, places);
    else if (parse_row(line, places, row))
      add_row(walk, row);
  }
  free(line);
  fclose(file);
}

// afl-fuzz leaves the pauses of a resumed instance out of its times, so this is later than its true
// start by those. Returns false if the instance has no figures.
static bool find_span(const json_t *instance, double *start, double *end) {
  const json_t *fuzzer = json_object_get(instance, "fuzzer");
  *end = decimal_at(fuzzer, "last_update");
  *start = *end - decimal_at(fuzzer, "run_time");
  return *start < *end;
}

// Returns when the campaign began, in Unix seconds.
static double measure(const json_t *instances, struct history *history) {
  double first = 0, last = 0, start = 0, end = 0;
  for (size_t i = 0; i < json_array_size(instances); i++) {
    if (!find_span(json_array_get(instances, i), &start, &end)) continue;
    if (first == last || start < first) first = start;
    if (end > last) last = end;
  }
  history->seconds = last - first;
  return first;
}

void read_history(const struct strings *folders, const json_t *instances, struct history *history) {
  *history = (struct history){0};
  for (size_t step = 0; step < STEPS; step++) history->edges[step] = -1;
  double first = measure(instances, history), start = 0, end = 0;
  for (size_t i = 0; i < folders->count; i++) {
    const json_t *fuzzer = json_object_get(json_array_get(instances, i), "fuzzer");
    if (!find_span(json_array_get(instances, i), &start, &end)) continue;
    struct walk walk = {.history = history, .start = start - first};
    add_plot(&walk, folders->items[i]);
    add_row(&walk, (double[COLUMNS]){end - start, decimal_at(fuzzer, "execs_done"),
                                     decimal_at(fuzzer, "edges_found")});
  }
  for (size_t step = 1; step < STEPS; step++)
    if (history->edges[step] < history->edges[step - 1])
      history->edges[step] = history->edges[step - 1];
}
