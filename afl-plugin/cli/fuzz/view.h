// Shows how a campaign stands: a table that is redrawn on a terminal, or else plain lines.
#ifndef CLOSUREX_FUZZ_VIEW_H
#define CLOSUREX_FUZZ_VIEW_H

#include "afl-plugin/cli/fuzz/worker.h"

struct view {
  const struct worker *workers;
  size_t count;
  json_t *readings;      // one for each
  struct strings logged; // kinds of warning
  bool on_terminal;
  int lines_drawn;
  int64_t start_ms, next_line_ms;
};

struct view make_view(const struct worker *workers, size_t count);
void update_view(struct view *view);
// Wipes the table. Call it before printing anything else.
void clear_view(struct view *view);
// Prints the totals once the instances have ended.
void close_view(struct view *view);

#endif
