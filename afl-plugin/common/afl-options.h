/* Walks afl-fuzz's command line, for the runtime and for the CLI. It calls nothing, not even libc.
 *
 *   struct afl_options walk = afl_options_of(line, end);
 *   while (afl_next_option(&walk)) use(walk.letter, walk.value);
 *   if (walk.end == AFL_END_TARGET) ... all options were seen, and walk.word is the target
 */
#ifndef CLOSUREX_AFL_OPTIONS_H
#define CLOSUREX_AFL_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

/* The options of AFL++ 4.04c to 5.x. No letter has changed sides, except that -L must have a value
 * in 4.x, and in 5.x may have one within its own word. */
#define AFL_LETTERS_WITH_VALUE "abBceEfFgGiIKlmMopPrsStTVwx"
#define AFL_LETTERS_ALONE "ACdDhnNOQRuUWXYzZ"
#define AFL_LETTER_MOPT 'L'

enum afl_end {
  AFL_END_NOT_YET,
  AFL_END_TARGET,    /* the target's words follow */
  AFL_END_UNCERTAIN, /* at an unknown letter, which may or may not own the next word */
  AFL_END_CUT_OFF,   /* the words ran out first */
};

struct afl_options {
  char letter;       /* the option that was reached last */
  const char *value; /* its value, or NULL */
  enum afl_end end;
  const char *word;  /* the first word that has not been begun */
  const char *group; /* the unread letters of a word such as -Cd, or NULL */
  const char *limit; /* just past the last word that is whole */
};

static inline const char *afl_word_after(const char *word) {
  while (*word) word++;
  return word + 1;
}

static inline bool afl_is_among(char letter, const char *letters) {
  while (*letters && *letters != letter) letters++;
  return *letters != '\0';
}

/* Whether the word after a lone -L is its value: minutes, or -1. No option begins like that. */
static inline bool afl_is_mopt_value(const char *word) {
  return afl_is_among(word[word[0] == '-'], "0123456789");
}

/* From `line` to `end` are the words, afl-fuzz's own name first, each ended by a NUL as in
 * /proc/PID/cmdline. A last word without its NUL is not looked at. */
static inline struct afl_options afl_options_of(const char *line, const char *end) {
  while (end > line && end[-1]) end--;
  return (struct afl_options){.word = end > line ? afl_word_after(line) : end, .limit = end};
}

static inline bool afl_end_with(struct afl_options *walk, enum afl_end end) {
  walk->end = end;
  return false;
}

static inline const char *afl_take_word(struct afl_options *walk) {
  const char *word = walk->word;
  walk->word = afl_word_after(word);
  return word;
}

static inline bool afl_begin_group(struct afl_options *walk) {
  if (walk->word == walk->limit) return afl_end_with(walk, AFL_END_CUT_OFF);
  if (walk->word[0] != '-' || !walk->word[1]) return afl_end_with(walk, AFL_END_TARGET);
  walk->group = afl_take_word(walk) + 1;
  return walk->group[0] != '-' || walk->group[1] || afl_end_with(walk, AFL_END_TARGET);
}

/* Sets `letter` and `value`. If there is no next option, it sets `end` and returns false. */
static inline bool afl_next_option(struct afl_options *walk) {
  if (walk->end || ((!walk->group || !*walk->group) && !afl_begin_group(walk))) return false;
  walk->letter = *walk->group++;
  walk->value = NULL;
  if (afl_is_among(walk->letter, AFL_LETTERS_ALONE)) return true;
  bool optional = walk->letter == AFL_LETTER_MOPT;
  if (!optional && !afl_is_among(walk->letter, AFL_LETTERS_WITH_VALUE))
    return afl_end_with(walk, AFL_END_UNCERTAIN);
  if (*walk->group)
    walk->value = walk->group;
  else if (walk->word == walk->limit)
    return afl_end_with(walk, AFL_END_CUT_OFF);
  else if (!optional || afl_is_mopt_value(walk->word))
    walk->value = afl_take_word(walk);
  walk->group = NULL;
  return true;
}

#endif
