/* Runs note where their messages end and how long it took to get there. A boundary that enough
 * consecutive inputs have shared to pay for moving the snapshot becomes its place. The origin's
 * next child then runs the prefix as a traced start-up, under the same rules. */
#include "afl-plugin/runtime/server/prefix.h"
#include "afl-plugin/runtime/server/server.h"

enum {
  MAX_BOUNDARIES = 1024,
  MAX_PREFIX = 256 * 1024,
  MIN_STREAK = 12, /* afl-fuzz repeats each find up to 8 times, which must not move the snapshot */
  MOVE_MICROS = 2500, /* mostly installing the watch */
  MOVE_FORKS = 8,
  DAEMONS_MOVES =
      4, /* there and back are a start-up each, and the rest of a streak must repay them */
  FIRST_PAUSE = 64,
  LONGEST_PAUSE = 16384,
};

struct boundary {
  uint32_t end;    /* in the input */
  uint32_t micros; /* from the first boundary to this one */
  uint32_t streak; /* consecutive inputs that have shared all before it */
};

/* Shared. Boundary 0 is the start of the input. */
struct history {
  uint32_t count, held;
  uint32_t ceiling, pause, next_pause; /* for `pause` runs, go no further than `ceiling` */
  uint32_t previous_size;
  struct boundary boundaries[MAX_BOUNDARIES];
  uint8_t previous[MAX_PREFIX];
};

struct prefix {
  struct history *history;
  uint32_t passed; /* boundaries, by this run or this traced child */
  bool arrived, repeats_start_up;
  int64_t zero; /* when this run would have passed boundary 0 */
};

static struct prefix *prefix(void) { return server() ? server()->prefix : NULL; }

void prefix_prepare(void) {
  struct prefix *self = cx_allocate(sizeof *self, false);
  if (self) self->history = cx_allocate(sizeof *self->history, true);
  if (self && self->history && cx_uses(CX_PREFIX_CACHE)) server()->prefix = self;
}

bool prefix_is_held(void) { return prefix() && prefix()->history->held; }

/* Returns how many boundaries this input shares with the last one. */
static uint32_t take_in(struct history *history) {
  struct cx_input input;
  input_describe(&input);
  uint32_t size = CX_MIN(input.size, (size_t)MAX_PREFIX), shared = 0;
  size_t common = cx_common(history->previous, input.data, CX_MIN(size, history->previous_size));
  cx_copy(history->previous + common, input.data + common, size - common);
  history->previous_size = size;
  while (shared < history->count && history->boundaries[shared].end <= common)
    history->boundaries[shared++].streak++;
  return history->count = shared;
}

/* The boundary that would have saved most since `from`, if that would have paid for the move. */
static uint32_t best_boundary(const struct history *history, uint32_t from) {
  uint32_t best = from,
           count = history->pause ? CX_MIN(history->count, history->ceiling + 1) : history->count;
  int64_t most = MOVE_MICROS + MOVE_FORKS * cx_replacement_cost();
  if (prefix()->repeats_start_up)
    most = DAEMONS_MOVES * (most + server()->plan->account.startup_micros);
  for (uint32_t i = from + 1; i < count; i++) {
    const struct boundary *at = &history->boundaries[i];
    int64_t saving = at->streak * ((int64_t)at->micros - history->boundaries[from].micros);
    if (at->streak >= MIN_STREAK && saving >= most) {
      most = saving;
      best = i;
    }
  }
  return best;
}

bool prefix_needs_move(void) {
  struct prefix *self = prefix();
  if (!self || !self->arrived) return false;
  struct history *history = self->history;
  struct tally *tally = server()->tally;
  uint32_t held = history->held;
  bool fits = take_in(history) > held;
  if (history->pause) history->pause--;
  history->held = best_boundary(history, fits ? held : 0);
  if (history->held != held) return true;
  /* The run that makes a snapshot has been through the prefix itself. */
  bool is_first = tally->in_place + tally->replaced == server()->plan->runs_before;
  *(held && !is_first ? &tally->cache_hits : &tally->cache_misses) += 1;
  return false;
}

void prefix_run_begins(void) {
  struct prefix *self = prefix();
  if (!self || !self->arrived) return;
  server()->tally->input_was_read = true;
  self->passed = self->history->held + 1;
  self->zero = cx_micros() - self->history->boundaries[self->history->held].micros;
}

static void hold_back(struct history *history, uint32_t ceiling) {
  history->held = history->ceiling = ceiling;
  history->pause = CX_MAX(history->next_pause, (uint32_t)FIRST_PAUSE);
  history->next_pause = CX_MIN(2 * history->pause, (uint32_t)LONGEST_PAUSE);
}

bool prefix_fell_short(void) {
  struct prefix *self = prefix();
  if (!prefix_is_held()) return false;
  if (self->arrived && !self->history->pause) self->history->next_pause = 0;
  if (!self->arrived) hold_back(self->history, self->passed ? self->passed - 1 : 0);
  return !self->arrived;
}

bool prefix_give_up(void) {
  if (!prefix_is_held()) return false;
  hold_back(prefix()->history, 0);
  return true;
}

bool prefix_set_out_with_daemon(void) {
  struct prefix *self = prefix();
  if (!self) return false;
  self->passed = 1;
  self->repeats_start_up = true;
  self->arrived = !self->history->held && cx_daemon_may_be_sealed();
  if (!cx_daemon_may_be_sealed()) self->history->held = 0;
  if (self->arrived) self->history->count = 1;
  return self->history->held;
}

static bool trace_to(struct prefix *self, size_t consumed) {
  struct history *history = self->history;
  if (self->passed++ < history->held) return false;
  if (!history->held) history->count = 1;
  /* A snapshot is known by its bytes, so they must be the ones that we think. */
  if (consumed != history->boundaries[history->held].end) cx_exit_now(1);
  return self->arrived = true;
}

bool prefix_stops_at(size_t consumed) {
  struct prefix *self = prefix();
  if (!self || !input_is_copied_to_stdin()) return false;
  if (cx_startup_is_tracing()) return trace_to(self, consumed);
  if (self->arrived && self->passed == self->history->count && self->passed < MAX_BOUNDARIES &&
      consumed <= MAX_PREFIX && cx_in_run()) {
    self->history->boundaries[self->history->count++] =
        (struct boundary){.end = consumed, .micros = cx_micros() - self->zero};
    self->passed++;
  } else if (self->arrived && self->passed < self->history->count) {
    struct boundary *at = &self->history->boundaries[self->passed++];
    at->micros = CX_MIN(at->micros, cx_micros() - self->zero); /* any one run may be interrupted */
  }
  return false;
}

/* closurex.h calls this before each message, with the bytes that it has handed out. */
__attribute__((visibility("default"))) void __closurex_boundary(size_t consumed) {
  if (prefix_stops_at(consumed)) cx_startup_stop("a message");
}

/* The whole input, or 0 if the caller has to read standard input itself. */
__attribute__((visibility("default"))) int __closurex_input(const uint8_t **data, size_t *size) {
  if (!prefix() || !input_is_copied_to_stdin()) return 0;
  if (cx_startup_is_tracing() && !prefix()->passed) cx_startup_stop("reading the input");
  struct cx_input input;
  input_describe(&input);
  *data = input.data;
  *size = input.size;
  server()->tally->input_was_read = true;
  cx_lend_to_program(input.data, input.size + 1);
  return 1;
}
