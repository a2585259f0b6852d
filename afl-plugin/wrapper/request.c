// Works out what a compiler command asks for.
//
// Our runtime needs AFL++'s, so a command counts as linking an executable only where afl-cc adds
// its own runtime.

#include "afl-plugin/wrapper/request.h"

#include "afl-plugin/wrapper/response.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

// What only the last of several options decides.
struct choices {
  const char *width;   // -m32, -m64 ...
  const char *target;  // a target triple
  const char *variant; // AFL++'s --afl-... option
};

static void lower_product(struct request *request, enum product product) {
  if (product > request->product) request->product = product;
}

static enum product product_of(const char *option) {
  if (IS_ONE_OF(option, "-E", "-M", "-MM", "-fsyntax-only", "--preprocess", "--dependencies",
                "--user-dependencies", "--analyze", "--version", "-dumpversion", "-dumpmachine") ||
      after(option, "-print-") || after(option, "--print-"))
    return NO_CODE;
  if (IS_ONE_OF(option, "-c", "-S", "--compile", "--assemble", "--precompile", "-emit-ast"))
    return OBJECT;
  if (IS_ONE_OF(option, "-shared", "--shared", "-r", "--relocatable", "--emit-static-lib"))
    return LIBRARY;
  return EXECUTABLE;
}

// Options whose separate value could be taken for an option.
static bool takes_value(const char *option) {
  return IS_ONE_OF(option, "-o", "-MF", "-MT", "-MQ", "-Xlinker", "-Xclang", "-Xassembler",
                   "-Xpreprocessor", "-mllvm", "-target");
}

static void add_linker_words(struct words *linker, const char *list) {
  struct words parts = {0};
  add_parts(&parts, list, ",");
  for (size_t i = 0; i < parts.count; i++) add_expanded(linker, parts.items[i]);
}

static void read_option(struct request *request, struct choices *choices, const char *option) {
  add_word(&request->options, option);
  lower_product(request, product_of(option));
  if (IS_ONE_OF(option, "-m16", "-m32", "-mx32", "-m64")) choices->width = option;
  if (after(option, "--target=")) choices->target = after(option, "--target=");
  if (IS_ONE_OF(option, "-static", "--static", "-static-pie")) request->is_static = true;
  if (IS_ONE_OF(option, "-fdata-sections", "-fno-data-sections"))
    request->data_sections = !after(option, "-fno-");
  if (IS_ONE_OF(option, "--afl-noopt", "--afl_noopt"))
    request->uninstrumented = true;
  else if (after(option, "--afl"))
    choices->variant = option;
}

// Linkers take a long option with one dash or two.
static void read_linker_words(struct request *request, const struct words *linker) {
  for (size_t i = 0; i < linker->count; i++) {
    const char *word = linker->items[i];
    if (after(word, "--")) word++;
    if (IS_ONE_OF(word, "-r", "-i", "-Ur", "-relocatable", "-shared", "-Bshareable"))
      lower_product(request, LIBRARY);
    if (strcmp(word, "-dependency-file") == 0) request->dependency_file = linker->items[i + 1];
    if (after(word, "-dependency-file=")) request->dependency_file = strchr(word, '=') + 1;
  }
}

static bool names_a_file(const struct words *words) {
  for (size_t i = 0; i < words->count; i++)
    if (words->items[i][0] != '-' || strcmp(words->items[i], "-") == 0) return true;
  return false;
}

static bool is_x86_64(const char *triple) {
  return after(triple, "x86_64-") || after(triple, "amd64-");
}

static bool is_aarch64(const char *triple) {
  return after(triple, "aarch64-") || after(triple, "arm64-");
}

static bool is_served_target(const char *triple) {
  bool is_our_cpu = (is_x86_64(triple) && is_x86_64(CLOSUREX_TARGET)) ||
                    (is_aarch64(triple) && is_aarch64(CLOSUREX_TARGET));
  return is_our_cpu && strstr(triple, "-linux") && !strstr(triple, "x32") &&
         !strstr(triple, "ilp32") && !strstr(triple, "musl") && !strstr(triple, "android");
}

static bool variant_is(const char *option, const char *name) {
  if (!option) return false;
  const char *variant = option + strlen("--afl");
  return strncasecmp(variant + strspn(variant, "-"), name, strlen(name)) == 0;
}

static const char *find_unserved(const struct choices *choices) {
  if (choices->width && strcmp(choices->width, "-m64") != 0) return choices->width;
  if (!is_served_target(choices->target)) return choices->target;
  if (variant_is(choices->variant, "gcc") || variant_is(choices->variant, "clang"))
    return choices->variant;
  return NULL;
}

bool environment_chooses_lto(void) {
  const char *compiler = getenv("AFL_CC_COMPILER");
  return compiler && strncasecmp(compiler, "lto", strlen("lto")) == 0;
}

static bool chooses_lto(const struct choices *choices) {
  const char *instrument = getenv("AFL_LLVM_INSTRUMENT");
  if (instrument && strcasestr(instrument, "lto")) return true;
  return choices->variant ? variant_is(choices->variant, "lto") : environment_chooses_lto();
}

struct request read_request(char *const *arguments) {
  struct words words = {0}, linker = {0};
  for (; *arguments; arguments++) add_expanded(&words, *arguments);

  struct request request = {.names_file = names_a_file(&words)};
  request.product = request.names_file ? EXECUTABLE : NO_CODE;
  struct choices choices = {.target = CLOSUREX_TARGET};
  for (size_t i = 0; i < words.count; i++) {
    const char *word = words.items[i];
    if (takes_value(word) && i + 1 < words.count) {
      const char *value = words.items[++i];
      if (strcmp(word, "-Xlinker") == 0) add_word(&linker, value);
      if (strcmp(word, "-target") == 0) choices.target = value;
    } else if (after(word, "-Wl,")) {
      add_linker_words(&linker, after(word, "-Wl,"));
    } else if (word[0] == '-') {
      read_option(&request, &choices, word);
    }
  }
  read_linker_words(&request, &linker);

  request.uninstrumented |= getenv("AFL_NOOPT") || getenv("AFL_PASSTHROUGH");
  request.lto = chooses_lto(&choices);
  request.unserved = find_unserved(&choices);
  return request;
}
