// What makes two crashes one bug. Stack hashes are compared across releases: keep them stable.
#include "afl-plugin/cli/triage/crash/signature.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/triage/values.h"

enum { SIGNATURE_FRAMES = 3, SHOWN_FRAMES = 8, CYCLE_REPEATS = 3, HASH_DIGITS = 16 };

static const char *const foreign_modules[] = {
    "libc.so*",     "libc-2*",      "libm.so*",     "libpthread*",   "ld-linux*",
    "libstdc++*",   "libc++*",      "libgcc_s.so*", "libunwind.so*", "lib?san.so*",
    "libubsan.so*", "libclang_rt*", "\\[vdso*",     "linux-vdso*",   NULL};
static const char *const foreign_symbols[] = {"__?san_*",
                                              "__ubsan_*",
                                              "__sanitizer*",
                                              "*__interceptor_*",
                                              "_ZN6__?san*",
                                              "_ZN7__ubsan*",
                                              "_ZN11__sanitizer*",
                                              "__closurex_*",
                                              "__afl_*",
                                              "ign",
                                              "ign.closurex*",
                                              "__libc_*",
                                              "__wrap___libc_*",
                                              "_start",
                                              "LLVMFuzzerRunDriver",
                                              "ExecuteFilesOnyByOne",
                                              NULL};
static const char *const foreign_files[] = {
    "*/compiler-rt/lib/*", "*/include/c++/*",       "*/include/*/bits/*", "*/include/bits/*",
    "*libclosurex/*",      "*afl-plugin/runtime/*", "*aflpp_driver.c",    NULL};

static bool matches(const char *text, const char *const *patterns) {
  for (; *patterns; patterns++)
    if (fnmatch(*patterns, text, 0) == 0) return true;
  return false;
}

static bool is_foreign(const json_t *frame) {
  return matches(text_at(frame, "module"), foreign_modules) ||
         matches(text_at(frame, "symbol"), foreign_symbols) ||
         matches(text_at(frame, "file"), foreign_files);
}

static bool has_source(const json_t *frame) { return *text_at(frame, "file"); }

json_t *own_frames(const json_t *frames) {
  json_t *own = json_array();
  json_t *with_source = json_object(); // modules
  for (size_t i = 0; i < json_array_size(frames); i++) {
    json_t *frame = json_array_get(frames, i);
    if (is_foreign(frame)) continue;
    json_array_append(own, frame);
    if (has_source(frame)) json_object_set_new(with_source, text_at(frame, "module"), json_true());
    if (text_is(frame, "symbol", "main")) break;
  }
  // Amid code with debug information, code without is a sanitizer's or a static libc's.
  for (size_t i = json_array_size(own); i-- > 0;) {
    const json_t *frame = json_array_get(own, i);
    if (!has_source(frame) && flag_at(with_source, text_at(frame, "module")))
      json_array_remove(own, i);
  }
  json_decref(with_source);
  return own;
}

static const char *symbol_at(const json_t *frames, size_t index) {
  return text_at(json_array_get(frames, index), "symbol");
}

static size_t repeats(const json_t *frames, size_t index) {
  size_t count = 0;
  for (size_t i = 0; i < json_array_size(frames); i++)
    count += strcmp(symbol_at(frames, i), symbol_at(frames, index)) == 0;
  return count;
}

// Where a recursion runs out of stack is chance, so the functions of its cycle stand for it, in
// the order of their names. Returns false if there is no cycle.
static bool sign_cycle(const json_t *own, json_t *signature, json_t *shown) {
  struct strings cycle = {0};
  for (size_t i = 0; i < json_array_size(own); i++)
    if (!strings_contain(&cycle, symbol_at(own, i)) && repeats(own, i) >= CYCLE_REPEATS)
      strings_add(&cycle, copy_string(symbol_at(own, i)));
  strings_sort(&cycle);
  for (size_t i = 0; i < cycle.count; i++) {
    size_t outermost = json_array_size(own) - 1;
    while (strcmp(symbol_at(own, outermost), cycle.items[i]) != 0) outermost--;
    json_array_append_new(signature, json_string(cycle.items[i]));
    if (i < SHOWN_FRAMES) json_array_append(shown, json_array_get(own, outermost));
  }
  strings_free(&cycle);
  return json_array_size(signature) > 0;
}

// Returns true if it stopped at a recursive function, whose callers depend on the input's nesting.
static bool sign_top(const json_t *own, json_t *signature, json_t *shown) {
  for (size_t i = 0; i < json_array_size(own) && i < SHOWN_FRAMES; i++)
    json_array_append(shown, json_array_get(own, i));
  for (size_t i = 0; i < json_array_size(own) && i < SIGNATURE_FRAMES; i++) {
    json_array_append_new(signature, json_string(symbol_at(own, i)));
    if (repeats(own, i) > 1) return true;
  }
  return false;
}

// Two assertions in one function are two bugs, and their text tells them apart in any build.
static bool is_assertion(const json_t *crash) {
  return text_is(crash, "kind", "assertion-failure");
}

void sign_crash(json_t *crash, const json_t *own) {
  json_t *signature = json_array();
  json_t *shown = json_array();
  const char *recursion = "cycle";
  if (!text_is(crash, "kind", "stack-overflow") || !sign_cycle(own, signature, shown))
    recursion = sign_top(own, signature, shown) ? "cut" : "none";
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
  if (!has_source(frame)) return copy_string(text_at(frame, "module"));
  const char *file = file_name(text_at(frame, "file"));
  json_int_t line = number_at(frame, "line");
  return line ? format("%s:%lld", file, line) : copy_string(file);
}

const char *crash_function(const json_t *crash) { return text_at(top_frame(crash), "function"); }
