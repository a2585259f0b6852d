// Where a run's time goes, and what that gains over the fork server.
#include "afl-plugin/cli/status/timing.h"

#include <stdlib.h>

#include "afl-plugin/cli/common/json_fields.h"

// Time stamps are whole seconds, so a shorter campaign does not show afl-fuzz's own time.
enum { LEAST_SECONDS = 10 };

static const double faster_from = 1.2, slower_below = 0.9;

const struct part_of_a_run parts_of_a_run[] = {{"program", "the program"},
                                               {"restoring", "restoring"},
                                               {"watched", "watched calls"},
                                               {"new_processes", "new processes"}};

// The rest of the campaign's time is afl-fuzz's, which it would spend under the fork server too.
static json_t *campaign_gain(const struct stats *stats, double ours, double forked) {
  double seconds =
      (double)stats_count(stats, "last_update") - (double)stats_count(stats, "start_time");
  if (seconds < LEAST_SECONDS || !stats_has(stats, "start_time")) return json_null();
  double rest = seconds * 1e6 / (double)stats_count(stats, "runs") - ours;
  return json_real(rest > 0 ? (forked + rest) / (ours + rest) : forked / ours);
}

static void add_gain(json_t *time, const struct stats *stats) {
  double measured = stats_decimal(stats, "micros_forked_run");
  double ours = decimal_at(time, "run");
  // The measurement may be of quicker inputs than the campaign's.
  double forked = measured > decimal_at(time, "program") ? measured : decimal_at(time, "program");
  bool is_known = measured > 0;
  json_object_set_new(time, "forked_run", is_known ? json_real(measured) : json_null());
  json_object_set_new(time, "estimated_gain", is_known ? json_real(forked / ours) : json_null());
  json_object_set_new(time, "estimated_campaign_gain",
                      is_known ? campaign_gain(stats, ours, forked) : json_null());
}

json_t *describe_time(const struct stats *stats) {
  double runs = (double)stats_count(stats, "runs");
  if (runs == 0) return json_null();
  json_t *time = json_object();
  double whole = 0;
  for (size_t i = 0; i < PARTS_OF_A_RUN; i++) {
    char *key = format("micros_%s", parts_of_a_run[i].key);
    double mean = stats_decimal(stats, key) / runs;
    json_object_set_new(time, parts_of_a_run[i].key, json_real(mean));
    whole += mean;
    free(key);
  }
  if (whole == 0) {
    json_decref(time);
    return json_null();
  }
  json_object_set_new(time, "run", json_real(whole));
  add_gain(time, stats);
  return time;
}

const char *judge_speed(const json_t *time) {
  double gain = decimal_at(time, "estimated_gain");
  if (gain == 0) return "unknown";
  return gain >= faster_from ? "faster" : gain >= slower_below ? "even" : "slower";
}
