/* The iterations that the fuzzer does not see, and what the origin makes of them. */
#include <sys/wait.h>

#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/warm-up.h"

enum {
  QUICKER = 3, /* times, for a warm-up to be worth the state that it leaves */
  /* An iteration may take this many times as long as the slowest so far, and one of the rest. */
  PATIENCE = 10,
  ERRAND_MICROS = 100000,
  SET_MICROS = 1000000,
  GIVEN_SET_MICROS = 60000000,
  LEAST_COLD_MICROS = 5000,
};

#define NO_SNAPSHOT "CLOSUREX_WARM_UP needs a snapshot at the loop of a persistent harness"

/* ---- The origin ---- */

static _Noreturn void refuse_setting(const char *why) {
  log_message(&server()->settings, NO_SNAPSHOT ", but %s. Unset it.", why);
  cx_exit_now(EXIT_BAD_SETTING);
}

void warm_up_prepare(void) {
  const struct settings *settings = &server()->settings;
  struct stat file;
  /* Only with an output folder can the inputs be saved. */
  bool chooses = settings->chooses_warm_up && settings->fuzzer.out_folder[0] &&
                 (input_map() || input_identify(&file));
  if (!chooses && !settings->warm_up) return;
  if (settings->fuzzer.is_persistent && feed_is_possible())
    server()->warm_up = cx_allocate(sizeof *server()->warm_up, true);
  struct warm_up *self = warm_up();
  if (!self && settings->warm_up)
    refuse_setting(settings->fuzzer.is_persistent
                       ? "it is not known how this one gets its input"
                       : "the fuzzer does not take this program for one");
  if (!self) return;
  self->is_choosing = self->is_watching = chooses;
  for (size_t i = 0; i < CX_COUNT(self->outputs); i++) cx_sys(fstat, 1 + i, &self->outputs[i]);
  if (settings->warm_up) warm_set_load(&self->set, settings, &self->request);
}

void warm_up_plan_child(void) {
  struct warm_up *self = warm_up();
  if (!self) return;
  self->has_swapped = self->has_finished = self->was_cut_off = false;
  self->deadline = self->run_start = 0;
  if (self->is_choosing && (plan()->forking || plan()->stay_at_origin)) warm_up_stop("");
  if (plan()->child == CHILD_STARTING) warm_up_needs_errand();
  if (self->errand != ERRAND_COLD_ENTRY) return;
  int64_t allowed = CX_MAX(self->rebuild_micros, (int64_t)LEAST_COLD_MICROS);
  if (cx_micros() - self->errand_start > allowed || !cold_take_entry(&self->entry))
    self->errand = ERRAND_COLD_REQUEST;
}

bool warm_up_is_overdue(void) {
  struct warm_up *self = warm_up();
  int64_t deadline = self && plan()->child == CHILD_UNSEEN ? self->deadline : 0;
  if (!deadline || cx_micros() < deadline) return false;
  return self->was_cut_off = true;
}

static void judge_trial(struct warm_up *self) {
  const struct settings *settings = &server()->settings;
  int64_t cold = CX_MIN(self->first_micros, self->candidate_micros);
  self->candidate_micros = 0;
  if (!self->has_finished || cold < QUICKER * self->second_micros + self->least_gain) return;
  if (self->set.count == MOST_WARM_UPS)
    warm_up_stop("runs stayed slow after 8 warm-up inputs, as if each input had its own set-up");
  else if (warm_set_grow(&self->set, settings, bytes_of(&self->candidate)))
    self->is_unproven = self->has_grown = true;
  else
    cx_format(self->obstacle, "the warm-up inputs cannot be saved in the output folder");
  if (self->has_grown) self->obstacle[0] = '\0';
}

static void lose_last_input(struct warm_up *self) {
  if (!self->obstacle[0])
    cx_format(self->obstacle, "a warm-up input did not come to the end of its iteration");
  if (server()->settings.warm_up) refuse_setting(self->obstacle);
  if (self->is_unproven)
    warm_set_undo(&self->set, &server()->settings);
  else
    self->set.count--;
  self->is_unproven = self->has_grown = false;
}

/* Returns whether the child's end is the answer to the fuzzer's request. */
static bool conclude_errand(struct warm_up *self, int status) {
  bool has_crashed = !self->was_cut_off && wire_is_crash(status);
  enum errand errand = self->errand;
  self->cold_runs += errand >= ERRAND_COLD_ENTRY;
  if (errand != ERRAND_COLD_ENTRY) self->errand = ERRAND_NONE;
  switch (errand) {
  case ERRAND_NONE: lose_last_input(self); break;
  case ERRAND_TRIAL: judge_trial(self); break;
  case ERRAND_COLD_ENTRY:
    if (has_crashed) cold_save_crash(&self->entry, status);
    break;
  case ERRAND_COLD_REQUEST:
    if (self->has_finished) self->pair = PAIR_AHEAD;
    return has_crashed;
  }
  return false;
}

void warm_up_child_has_ended(int wait_status) {
  struct warm_up *self = warm_up();
  enum child child = plan()->child;
  if (!self) return;
  if (child == CHILD_UNSEEN) {
    if (self->has_swapped && !feed(bytes_of(&self->request)))
      plan()->obstacle = (struct cx_outcome){CX_FAIL, .what = "cannot write the input file"};
    plan()->child = conclude_errand(self, wait_status) ? CHILD_ORDINARY : CHILD_RETREATED;
  } else if (child == CHILD_STARTING || child == CHILD_ORDINARY || plan()->forking) {
    if (server()->settings.warm_up) refuse_setting("none can be taken there");
    self->errand = ERRAND_NONE;
    self->has_considered = self->knows_recent = false;
  }
}

/* ---- Its child ---- */

void warm_up_refuse(const char *why) {
  cx_format(warm_up()->obstacle, "a warm-up would spare each run its set-up, but %s", why);
  cx_exit_now(0);
}

static bool is_unseen_child(void) {
  return plan()->child == CHILD_UNSEEN && cx_sys(getppid) == server()->origin;
}

/* An iteration that reads nothing is quick too: stdin may still be at the end of the last input. */
static void time_trial(struct warm_up *self, unsigned iteration) {
  int64_t micros = cx_micros() - server()->unseen.start;
  bool has_read = input_was_read();
  if (iteration == 1) {
    self->first_micros = micros;
    server()->unseen.has_read = has_read;
  } else {
    self->second_micros = has_read == server()->unseen.has_read ? micros : self->first_micros;
  }
}

bool server_end_iteration_unseen(void) {
  struct warm_up *self = server() ? warm_up() : NULL;
  if (!self) return false;
  if (!is_unseen_child()) {
    warm_up_run_ends();
    return false;
  }
  unsigned done = server()->unseen.iterations;
  if (self->errand == ERRAND_TRIAL && done > self->set.count)
    time_trial(self, done - self->set.count);
  return true;
}

/* The child's input number `index`. False if it has had them all. */
static bool find_input(const struct warm_up *self, unsigned index, struct bytes *input) {
  unsigned from_set = self->errand <= ERRAND_TRIAL ? self->set.count : 0;
  unsigned others = self->errand == ERRAND_TRIAL ? 2 : self->errand != ERRAND_NONE;
  const struct sample *cold = self->errand == ERRAND_COLD_ENTRY ? &self->entry : &self->request;
  *input = index < from_set ? warm_set_input(&self->set, index)
                            : bytes_of(self->errand == ERRAND_TRIAL ? &self->candidate : cold);
  return index < from_set + others;
}

/* What these errands print would pass for the output of the next run. */
static void silence(const struct warm_up *self) {
  if (self->errand != ERRAND_TRIAL && self->errand != ERRAND_COLD_ENTRY) return;
  for (int fd = 1; fd <= (int)CX_COUNT(self->outputs); fd++) {
    struct stat now = {0};
    if (cx_sys(fstat, fd, &now) == 0 && cx_same_file(&now, &self->outputs[fd - 1]))
      cx_move_fd(cx_open("/dev/null", O_RDWR), fd, false);
  }
}

static bool go_unseen(struct warm_up *self, unsigned count) {
  enum child starting = CHILD_STARTING;
  if (plan()->child != CHILD_STARTING || cx_sys(getppid) != server()->origin) return false;
  self->most = count - 1; /* as a new process of AFL++'s own loop would begin after that many */
  if ((!self->errand && !self->set.count) ||
      !atomic_compare_exchange_strong(&plan()->child, &starting, CHILD_UNSEEN))
    return false;
  if (!feed_look(&self->request)) warm_up_refuse("the fuzzer's input cannot be set aside");
  self->slowest = CX_MAX(self->slowest, self->candidate_micros);
  if (self->is_choosing) cx_rollback_end_start_up();
  silence(self);
  return self->has_swapped = true;
}

bool server_begin_iteration_unseen(unsigned count) {
  struct warm_up *self = server() ? warm_up() : NULL;
  if (!self || (!server()->unseen.iterations && !go_unseen(self, count))) return false;
  struct bytes input;
  bool has_more = find_input(self, server()->unseen.iterations++, &input);
  self->has_finished = !has_more;
  if (!has_more && self->errand) cx_exit_now(0);
  if (!feed(has_more ? input : bytes_of(&self->request)))
    warm_up_refuse("the input file cannot be written");
  int64_t slack = self->errand ? ERRAND_MICROS : self->is_choosing ? SET_MICROS : GIVEN_SET_MICROS;
  server()->unseen.start = cx_micros();
  self->deadline = has_more ? server()->unseen.start + slack + PATIENCE * self->slowest : 0;
  return has_more;
}
