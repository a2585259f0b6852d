// Which frames of a stack tell one bug from another. A change here changes stack hashes, so it
// needs a new version of the grouping: bundles replay by the version that made them.
#include "afl-plugin/cli/triage/crash/frames.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/triage/crash/symbols.h"
#include "afl-plugin/cli/triage/values.h"

// A reporter may end the process through this many helpers whose names say nothing.
enum { MOST_HELPERS = 1 };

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

static const char *const rust_library_files[] = {"*/rustc*/library/*", "*/rustlib/src/*", NULL};
static const char *const rust_library_functions[] = {
    "core::*",   "<core::*",   "std::*",         "<std::*",         "alloc::*",
    "<alloc::*", "__rustc::*", "panic_abort::*", "panic_unwind::*", NULL};
// Libraries' functions that end the process for their caller, whatever they call to do so.
static const char *const library_reporters[] = {"g_log",
                                                "g_logv",
                                                "g_log_structured*",
                                                "g_assertion_message*",
                                                "g_abort",
                                                "g_return_if_fail_warning",
                                                "g_warn_message",
                                                "rust_panic*",
                                                "rust_begin_unwind",
                                                NULL};
// For a function's name in small letters, with a space around each word.
static const char *const reporter_names[] = {
    "* fatal *",       "* panic *", "* die *",   "* abort *",  "* bail *",
    "* unreachable *", "* fail ",   "* failed ", "* failure ", "* error ",
    "* err ",          "* assert ", NULL};

bool matches(const char *text, const char *const *patterns) {
  for (; patterns && *patterns; patterns++)
    if (fnmatch(*patterns, text, 0) == 0) return true;
  return false;
}

static bool is_rust_library(const json_t *frame) {
  return matches(text_at(frame, "file"), rust_library_files) ||
         (is_rust_symbol(text_at(frame, "symbol")) &&
          matches(text_at(frame, "function"), rust_library_functions));
}

static bool is_foreign(const json_t *frame, const struct grouping *grouping) {
  return matches(text_at(frame, "module"), foreign_modules) ||
         matches(text_at(frame, "symbol"), foreign_symbols) ||
         matches(text_at(frame, "file"), foreign_files) ||
         (grouping->version >= GROUPING_BY_CAUSE && is_rust_library(frame));
}

// Without the parameters that a C++ name has.
static char *bare_name(const json_t *frame) {
  static const char anonymous[] = "(anonymous namespace)";
  const char *name = text_at(frame, "function");
  const char *end = strchrnul(name, '(');
  while (strncmp(end, anonymous, strlen(anonymous)) == 0) end = strchrnul(end + 1, '(');
  return format("%.*s", (int)(end - name), name);
}

static bool is_skipped(const json_t *frame, const struct grouping *grouping) {
  const char *const *patterns = (const char *const *)grouping->skipped.items;
  char *name = bare_name(frame);
  bool skipped = matches(name, patterns) || matches(text_at(frame, "module"), patterns) ||
                 matches(text_at(frame, "file"), patterns);
  free(name);
  return skipped;
}

static bool has_source(const json_t *frame) { return *text_at(frame, "file"); }

static size_t past_library_reporters(const json_t *frames) {
  size_t past = 0;
  for (size_t i = 0; i < json_array_size(frames); i++)
    if (matches(text_at(json_array_get(frames, i), "function"), library_reporters)) past = i + 1;
  return past;
}

json_t *own_frames(const json_t *frames, const struct grouping *grouping, bool on_purpose) {
  json_t *own = json_array();
  json_t *with_source = json_object(); // modules
  for (size_t i = on_purpose ? past_library_reporters(frames) : 0; i < json_array_size(frames);
       i++) {
    json_t *frame = json_array_get(frames, i);
    if (is_foreign(frame, grouping)) continue;
    if (!is_skipped(frame, grouping)) json_array_append(own, frame);
    if (has_source(frame)) json_object_set_new(with_source, text_at(frame, "module"), json_true());
    if (text_is(frame, "symbol", "main")) break;
  }
  // Amid code with debug information, code without is a sanitizer's or a static libc's. Rust is
  // often built without it, and linked into such code.
  for (size_t i = json_array_size(own); i-- > 0;) {
    const json_t *frame = json_array_get(own, i);
    bool rust = grouping->version >= GROUPING_BY_CAUSE && is_rust_symbol(text_at(frame, "symbol"));
    if (!has_source(frame) && !rust && flag_at(with_source, text_at(frame, "module")))
      json_array_remove(own, i);
  }
  json_decref(with_source);
  return own;
}

// `log::FatalError_2` gives " log fatal error ".
static char *words_of(const char *name) {
  char *words = allocate(strlen(name) + 2, 2);
  char *end = words;
  *end++ = ' ';
  for (int before = ' '; before; before = (unsigned char)*name++) {
    int letter = (unsigned char)*name;
    if ((!isalpha(letter) || (isupper(letter) && islower(before))) && end[-1] != ' ') *end++ = ' ';
    if (isalpha(letter)) *end++ = (char)tolower(letter);
  }
  return words;
}

static bool is_reporter(const json_t *frame) {
  char *name = bare_name(frame);
  char *words = words_of(name);
  bool reporter = flag_at(frame, "noreturn") || matches(words, reporter_names);
  free(words);
  free(name);
  return reporter;
}

size_t count_reporters(const json_t *own) {
  size_t count = 0;
  for (size_t i = 0; i + 1 < json_array_size(own) && i <= count + MOST_HELPERS; i++)
    if (is_reporter(json_array_get(own, i))) count = i + 1;
  return count;
}

static json_t *from_outside(const json_t *frames, size_t depth) {
  return json_array_get(frames, json_array_size(frames) - 1 - depth);
}

// The frame at that depth if all are in one function, or NULL. Its line is the first of theirs.
static json_t *shared_frame(const json_t *stacks, size_t depth) {
  json_t *first = NULL;
  for (size_t i = 0; i < json_array_size(stacks); i++) {
    json_t *frame = from_outside(json_array_get(stacks, i), depth);
    if (!frame || (first && !text_is(frame, "symbol", text_at(first, "symbol")))) return NULL;
    json_int_t line = number_at(frame, "line"); // 0 if it is not known
    if (!first || (line && (line < number_at(first, "line") || !number_at(first, "line"))))
      first = frame;
  }
  return first;
}

json_t *shared_frames(const json_t *stacks) {
  json_t *shared = json_array();
  for (json_t *frame = NULL; (frame = shared_frame(stacks, json_array_size(shared)));)
    json_array_insert(shared, 0, frame);
  return shared;
}
