// Running a sequence of inputs on a new server, and judging its results.
#include "afl-plugin/cli/verify/session.h"

#include <stdlib.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/verify/server.h"

static struct result run_one(struct session *session, struct server *server,
                             const struct input *input) {
  int64_t start = now_ms();
  struct result result = {.status =
                              server_run(server, input->path, input->content, input->limit_ms)};
  result.duration_ms = now_ms() - start;
  for (int stream = 0; stream < STREAMS; stream++)
    result.output[stream] = capture_finish(&server->output[stream]);
  digest_coverage(server->map, server->map_size, &result);
  result.files = written_collect(&session->target.watch, &session->file_lists);
  return result;
}

static void keep_evidence(const struct server *server, const struct result *result,
                          struct evidence *evidence) {
  evidence_free(evidence);
  evidence->status = result->status;
  evidence->map = copy_bytes(server->map, server->map_size);
  for (int stream = 0; stream < STREAMS; stream++)
    evidence->output[stream] =
        copy_bytes(server->output[stream].head.data, server->output[stream].head.size);
  evidence->files = result->files;
  evidence->file_heads = allocate(result->files.count, sizeof *evidence->file_heads);
  for (size_t i = 0; i < result->files.count; i++)
    evidence->file_heads[i] = written_head(&result->files.items[i]);
}

static void show_progress(const char *title, size_t done, size_t total, int64_t start) {
  enum { SETTLED_MS = 2000 };
  int64_t spent = now_ms() - start;
  if (!done || spent < SETTLED_MS) {
    progress_show(title, done, total);
    return;
  }
  char *text = format("%s (about %zu s more)", title, (size_t)spent * (total - done) / done / 1000);
  progress_show(text, done, total);
  free(text);
}

static struct result *run_all(struct session *session, struct server *server,
                              const struct sequence *sequence, const char *title,
                              struct evidence *last) {
  struct result *results = allocate(sequence->count, sizeof *results);
  int64_t start = now_ms();
  size_t done = 0;
  for (; done < sequence->count && !(done && budget_is_spent(&session->budget)); done++) {
    if (title) show_progress(title, done, sequence->count, start);
    results[done] = run_one(session, server, sequence->items[done]);
    if (last && done + 1 == sequence->count) keep_evidence(server, &results[done], last);
  }
  for (; done < sequence->count; done++) results[done].status = NOT_MADE;
  return results;
}

static struct result *run_side(struct session *session, enum side side,
                               const struct sequence *sequence, const char *title,
                               struct evidence *last) {
  struct server server;
  server_start(&server, &session->target, side);
  struct result *results = run_all(session, &server, sequence, title, last);
  server_stop(&server);
  return results;
}

struct result *run_forked(struct session *session, const struct sequence *sequence) {
  return run_side(session, FORKED, sequence, NULL, NULL);
}

struct result *run_in_place(struct session *session, const struct sequence *sequence,
                            const char *title, struct evidence *last) {
  return run_side(session, IN_PLACE, sequence, title, last);
}

struct result *run_and_count(struct session *session, const struct sequence *sequence,
                             const char *title) {
  char *stats_path = join_path(session->target.out_dir, "closurex_stats");
  unlink(stats_path);
  free(stats_path);
  struct server server;
  server_start(&server, &session->target, IN_PLACE);
  struct result *results = run_all(session, &server, sequence, title, NULL);
  server_hang_up(&server);
  server_stop(&server);
  stats_free(&session->stats);
  if (!stats_read(session->target.out_dir, "closurex_stats", &session->stats))
    fail("%s wrote no closurex_stats, so it is not a ClosureX build. Rebuild it with "
         "CC=closurex-cc CXX=closurex-c++; a plain build goes after --reference.",
         session->target.closurex.path);
  return results;
}

// Two builds number their edges differently, so coverage always comes from the ClosureX build.
static void take_coverage(struct result *result, const struct result *forked) {
  result->edges = forked->edges;
  result->hit_counts = forked->hit_counts;
  result->lacks_coverage = forked->status == TIMED_OUT;
  if (forked->status == NOT_MADE) result->status = NOT_MADE;
}

struct result *run_expected(struct session *session, const struct sequence *sequence,
                            const char *title, struct evidence *last) {
  if (!session->target.reference.path) return run_side(session, FORKED, sequence, title, last);
  struct evidence same_build = {0};
  struct budget for_both = session->budget;
  session->budget.step_end = budget_deadline(&for_both, 50, INT32_MAX);
  struct result *forked = run_side(session, FORKED, sequence, title, last ? &same_build : NULL);
  session->budget = for_both;
  char *second_title = title ? format("%s, reference", title) : NULL;
  struct result *results = run_side(session, REFERENCE, sequence, second_title, last);
  for (size_t i = 0; i < sequence->count; i++) take_coverage(&results[i], &forked[i]);
  if (last) {
    struct bytes unused = last->map;
    last->map = same_build.map;
    same_build.map = unused;
  }
  evidence_free(&same_build);
  free(second_title);
  free(forked);
  return results;
}

// A child's first iteration opens them, and its second does not. A daemon opens them when it is
// sent nothing.
bool find_set_up_files(struct session *session, const struct input *input) {
  struct watch *watch = &session->target.watch;
  struct server server;
  server_start(&server, &session->target, FORKED);
  server.keeps_child = true;
  for (struct known_file *file = watch->files; file; file = file->next) file->opens = 0;
  bool is_daemon = target_is_daemon();
  server_run(&server, input->path, is_daemon ? (struct bytes){"", 0} : input->content,
             input->limit_ms);
  bool goes_on = server.child_waits;
  for (struct known_file *file = watch->files; file && (goes_on || is_daemon); file = file->next) {
    file->is_set_up = file->opens > 0;
    file->opens = 0;
  }
  if (goes_on) {
    server_run(&server, input->path, input->content, input->limit_ms);
    for (struct known_file *file = watch->files; file; file = file->next)
      if (file->opens) file->is_set_up = false;
  }
  server_stop(&server);
  return goes_on || is_daemon;
}

unsigned deviation(const struct session *session, const struct input *input,
                   const struct result *got) {
  return compare_results(&input->expected, got) & ~session->ignored & ~input->unstable;
}

void note_instability(const struct session *session, struct input *input,
                      const struct result *got) {
  if (got->status >= 0 && got->status == input->expected.status)
    written_learn(input->expected.files, got->files);
  unsigned aspects = deviation(session, input, got);
  // A run that ends in several ways promises nothing else either.
  input->unstable |= aspects & ASPECT(OUTCOME) ? ALL_ASPECTS : aspects;
  if (aspects && (got->status == TIMED_OUT || input->expected.status == TIMED_OUT))
    input->near_timeout = true;
}

void check_stability(struct session *session, const struct sequence *sequence, const char *title) {
  struct result *results = run_expected(session, sequence, title, NULL);
  for (size_t i = 0; i < sequence->count; i++)
    note_instability(session, sequence->items[i], &results[i]);
  free(results);
}

void difference_free(struct difference *difference) {
  sequence_free(&difference->after);
  evidence_free(&difference->expected);
  evidence_free(&difference->got);
}

void session_start_over(struct session *session) {
  sequence_free(&session->plan);
  for (struct known_file *file = session->target.watch.files; file; file = file->next)
    file->is_unstable = false;
  for (size_t i = 0; i < session->corpus.count; i++) {
    struct input *input = session->corpus.items[i];
    *input = (struct input){.path = input->path, .content = input->content};
  }
}

void session_free(struct session *session) {
  for (size_t i = 0; i < session->difference_count; i++) difference_free(&session->differences[i]);
  stats_free(&session->stats);
  sequence_free(&session->plan);
  corpus_free(&session->corpus);
  corpus_free(&session->not_reached);
  strings_free(&session->file_lists);
  target_free(&session->target);
}
