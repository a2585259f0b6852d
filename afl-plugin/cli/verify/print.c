// The report of `closurex verify` as text, made from its JSON so that the two agree.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/verify/report.h"

enum { MOST_LISTED = 5, MOST_STEPS = 20 };

static void print_cause(const json_t *difference) {
  const json_t *after = json_object_get(difference, "after");
  size_t count = json_array_size(after);
  if (json_is_true(json_object_get(difference, "by_build"))) {
    puts("  The two builds differ with CLOSUREX_MODE=fork too, so restoring is not the cause.\n"
         "  Does the program use uninitialised or out-of-bounds memory? Try a sanitizer.");
    return;
  }
  if (count == 0) {
    puts("  It differs as a server's first run, with no input before it.");
    return;
  }
  printf("  It differs after %zu earlier input%s%s:\n", count, plural(count),
         json_is_true(json_object_get(difference, "shortest")) ? "" : " (fewer may do)");
  for (size_t i = 0; i < count && i < MOST_STEPS; i++)
    print_line("    %s", json_string_value(json_array_get(after, i)));
  if (count > MOST_STEPS) printf("    and %zu more; --json lists them\n", count - MOST_STEPS);
}

static void print_difference(const json_t *difference, bool has_reference) {
  print_line("Different: %s", text_at(difference, "input"));
  const json_t *list = json_object_get(difference, "what");
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *what = json_array_get(list, i);
    const char *aspect = text_at(what, "aspect");
    const char *where = text_at(what, "where");
    bool by_reference = has_reference && strcmp(aspect, aspect_names[COVERAGE]) != 0;
    print_line("  %s%s%s", aspect, *where ? ", " : "", where);
    print_line("    %-13s%s",
               by_reference ? "reference:" : "fork server:", text_at(what, "expected"));
    print_line("    %-13s%s", "ClosureX:", text_at(what, "got"));
  }
  print_cause(difference);
  putchar('\n');
}

static void print_apart(const json_t *report, const char *verdict, const char *meaning) {
  unsigned long long count = count_at(report, verdict);
  if (count == 0) return;
  printf("%llu %s: %s\n", count, verdict, meaning);
  const json_t *apart = json_object_get(report, "apart");
  for (size_t i = 0, listed = 0; i < json_array_size(apart) && listed < MOST_LISTED; i++) {
    const json_t *entry = json_array_get(apart, i);
    if (strcmp(text_at(entry, "verdict"), verdict) != 0) continue;
    char *aspects = join_texts(json_object_get(entry, "aspects"), MOST_LISTED);
    print_line("  %s (%s)", text_at(entry, "input"), aspects);
    free(aspects);
    listed++;
  }
  if (count > MOST_LISTED) printf("  and %llu more; --json lists them\n", count - MOST_LISTED);
  putchar('\n');
}

static void print_totals(const json_t *report) {
  static const char *const rarer[] = {"unstable", "unconfirmed", "unexamined"};
  unsigned long long inputs = count_at(report, "inputs");
  unsigned long long hangs = count_at(report, "hangs");
  unsigned long long skipped = count_at(report, "skipped");
  printf("%llu input%s: %llu same", inputs, plural(inputs), count_at(report, "same"));
  if (hangs) printf(" (%llu by timing out)", hangs);
  printf(", %llu different", count_at(report, "different"));
  for (size_t i = 0; i < COUNT_OF(rarer); i++)
    if (count_at(report, rarer[i])) printf(", %llu %s", count_at(report, rarer[i]), rarer[i]);
  if (skipped) printf("; %llu more skipped as too large", skipped);
  if (count_at(report, "not_reached"))
    printf("; %llu more not reached within the budget", count_at(report, "not_reached"));
  putchar('\n');
}

static void print_runtime(const json_t *report) {
  const json_t *runtime = json_object_get(report, "runtime");
  if (count_at(runtime, "runs") == 0) return;
  print_line("%llu of %llu runs were restored in place (snapshot: %s, input: %s, seed: %llu)",
             count_at(runtime, "runs_in_place"), count_at(runtime, "runs"),
             text_at(runtime, "snapshot"), text_at(runtime, "input"), count_at(report, "seed"));
  if (count_at(runtime, "cache_hits"))
    printf("%llu of them started after a cached prefix\n", count_at(runtime, "cache_hits"));
  unsigned long long warm_ups = count_at(runtime, "warm_up_inputs");
  if (warm_ups)
    printf("Both sides started every run after %llu warm-up input%s\n", warm_ups, plural(warm_ups));
}

static void print_files(const json_t *report, const char *key, const char *heading) {
  char *names = join_texts(json_object_get(json_object_get(report, "files"), key), MOST_LISTED);
  if (*names) print_line("%s: %s", heading, names);
  free(names);
}

static void print_addresses(const char *addresses) {
  if (strcmp(addresses, "fixed") == 0)
    puts("Most inputs were unstable at first, so all were run again with ASLR off.");
  if (strcmp(addresses, "unfixable") == 0)
    puts("Random addresses may be what makes inputs unstable, but ASLR cannot be switched off "
         "here.\nAllow the personality system call in this container, or verify outside it.");
}

void print_verify_report(const json_t *report) {
  const json_t *differences = json_object_get(report, "differences");
  for (size_t i = 0; i < json_array_size(differences); i++)
    print_difference(json_array_get(differences, i), *text_at(report, "reference"));
  print_apart(report, "unexamined", "these differed too, and were not looked into");
  print_apart(report, "unconfirmed", "these differed, but not when tried again");
  print_apart(report, "unstable", "the fork server disagrees with itself on these");
  print_totals(report);
  print_runtime(report);
  print_files(report, "compared", "Files compared");
  print_files(report, "unstable", "Files that vary under the fork server too");
  print_files(
      report, "set_up",
      "Files not compared, because a harness opens them before its loop, or a daemon as it starts");
  print_addresses(text_at(report, "addresses"));
  if (json_is_true(json_object_get(report, "all_alike")))
    puts("Every input ran alike. Check the arguments: the target may not be reading its input.");
  const char *reason = text_at(report, "reason");
  print_line("Result: %s%s%s", text_at(report, "result"), *reason ? ": " : "", reason);
}
