// What makes two crashes one bug. Stack hashes are compared across releases: keep them stable.
#include "afl-plugin/cli/triage/crash/signature.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/triage/crash/frames.h"
#include "afl-plugin/cli/triage/crash/symbols.h"
#include "afl-plugin/cli/triage/values.h"

enum { SIGNATURE_FRAMES = 3, SHOWN_FRAMES = 8, CYCLE_REPEATS = 3, HASH_DIGITS = 16 };

// A Rust symbol holds a hash that changes from one build to the next; its decoded name does not.
static json_t *stable_name(const json_t *frames, size_t index, int version) {
  const json_t *frame = json_array_get(frames, index);
  bool decoded = version >= GROUPING_BY_CAUSE && is_rust_symbol(text_at(frame, "symbol"));
  return json_object_get(frame, decoded ? "function" : "symbol");
}

static const char *name_at(const json_t *names, size_t index) {
  return json_string_value(json_array_get(names, index));
}

static size_t repeats(const json_t *names, size_t index) {
  size_t count = 0;
  for (size_t i = 0; i < json_array_size(names); i++)
    count += strcmp(name_at(names, i), name_at(names, index)) == 0;
  return count;
}

// Where a recursion runs out of stack is chance, so the functions of its cycle stand for it, in
// the order of their names. Returns false if there is no cycle.
static bool sign_cycle(const json_t *own, const json_t *names, json_t *signature, json_t *shown) {
  struct strings cycle = {0};
  for (size_t i = 0; i < json_array_size(names); i++)
    if (!strings_contain(&cycle, name_at(names, i)) && repeats(names, i) >= CYCLE_REPEATS)
      strings_add(&cycle, copy_string(name_at(names, i)));
  strings_sort(&cycle);
  for (size_t i = 0; i < cycle.count; i++) {
    size_t outermost = json_array_size(names) - 1;
    while (strcmp(name_at(names, outermost), cycle.items[i]) != 0) outermost--;
    json_array_append_new(signature, json_string(cycle.items[i]));
    if (i < SHOWN_FRAMES) json_array_append(shown, json_array_get(own, outermost));
  }
  strings_free(&cycle);
  return json_array_size(signature) > 0;
}

// The reporters are signed too, so that a wrong guess at them cannot make one bug of two. Returns
// true if it stopped at a recursive function, whose callers depend on the input's nesting.
static bool sign_top(const json_t *names, size_t reporters, json_t *signature) {
  for (size_t i = 0; i < json_array_size(names) && i < reporters + SIGNATURE_FRAMES; i++) {
    json_array_append(signature, json_array_get(names, i));
    if (i >= reporters && repeats(names, i) > 1) return true;
  }
  return false;
}

// Two assertions in one function are two bugs, and their text tells them apart in any build.
static bool is_assertion(const json_t *crash) {
  return text_is(crash, "kind", "assertion-failure");
}

bool is_on_purpose(const json_t *crash, const struct grouping *grouping) {
  static const char *const kinds[] = {
      "ABRT", "TRAP", "ILL", "assertion-failure", "uncaught-exception", RUST_PANIC, NULL};
  return grouping->version >= GROUPING_BY_CAUSE && matches(text_at(crash, "kind"), kinds);
}

void sign_crash(json_t *crash, const json_t *own, const struct grouping *grouping) {
  json_t *names = json_array();
  json_t *signature = json_array();
  json_t *shown = json_array();
  for (size_t i = 0; i < json_array_size(own); i++)
    json_array_append(names, stable_name(own, i, grouping->version));
  const char *recursion = "cycle";
  if (!text_is(crash, "kind", "stack-overflow") || !sign_cycle(own, names, signature, shown)) {
    size_t reporters = is_on_purpose(crash, grouping) ? count_reporters(own) : 0;
    for (size_t i = reporters; i < json_array_size(own) && i < reporters + SHOWN_FRAMES; i++)
      json_array_append(shown, json_array_get(own, i));
    recursion = sign_top(names, reporters, signature) ? "cut" : "none";
  }
  json_decref(names);
  json_t *hashed = json_pack("[sO]", text_at(crash, "kind"), signature);
  if (is_assertion(crash)) json_array_append(hashed, json_object_get(crash, "summary"));
  char *hash = digest_json(hashed);
  json_object_set_new(crash, "stack_hash", json_stringn(hash, HASH_DIGITS));
  json_object_set_new(crash, "signature", signature);
  json_object_set_new(crash, "recursion", json_string(recursion));
  json_object_set_new(crash, "frames", shown);
  free(hash);
  json_decref(hashed);
}

static const json_t *top_frame(const json_t *crash) {
  return json_array_get(json_object_get(crash, "frames"), 0);
}

static bool cycles_meet(const json_t *one, const json_t *other) {
  const json_t *cycle = json_object_get(one, "signature");
  for (size_t i = 0; i < json_array_size(cycle); i++)
    if (array_holds(json_object_get(other, "signature"), json_array_get(cycle, i))) return true;
  return false;
}

// Whether the signature of `whole` is that of `part`, or goes on where that was cut.
static bool continues(const json_t *whole, const json_t *part) {
  const json_t *longer = json_object_get(whole, "signature");
  const json_t *shorter = json_object_get(part, "signature");
  for (size_t i = 0; i < json_array_size(shorter); i++)
    if (!json_equal(json_array_get(shorter, i), json_array_get(longer, i))) return false;
  return text_is(part, "recursion", "cut") || json_array_size(longer) == json_array_size(shorter);
}

static bool is_bad_access(const json_t *crash) {
  static const char *const kinds[] = {"SEGV",
                                      "BUS",
                                      "*-buffer-*flow",
                                      "*use-after-*",
                                      "unknown-crash",
                                      "*-param-overlap",
                                      "negative-size-param",
                                      NULL};
  return matches(text_at(crash, "kind"), kinds);
}

bool same_bug(const json_t *one, const json_t *other) {
  if (text_is(one, "stack_hash", text_at(other, "stack_hash"))) return true;
  bool cycle = text_is(one, "recursion", "cycle");
  if (cycle != text_is(other, "recursion", "cycle")) return false;
  if (cycle) return cycles_meet(one, other);
  if (!continues(one, other) && !continues(other, one)) return false;
  if (is_assertion(one) && !text_is(one, "summary", text_at(other, "summary"))) return false;
  if (text_is(one, "kind", text_at(other, "kind"))) return true;
  json_int_t line = number_at(top_frame(one), "line");
  return is_bad_access(one) && is_bad_access(other) && line > 0 &&
         line == number_at(top_frame(other), "line");
}

char *crash_site(const json_t *crash) {
  const json_t *frame = top_frame(crash);
  if (!*text_at(frame, "file")) return copy_string(text_at(frame, "module"));
  const char *file = file_name(text_at(frame, "file"));
  json_int_t line = number_at(frame, "line");
  return line ? format("%s:%lld", file, line) : copy_string(file);
}

const char *crash_function(const json_t *crash) { return text_at(top_frame(crash), "function"); }
