// The inputs, what is known about each, and orders to run them in.
#include "afl-plugin/cli/verify/corpus.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "afl-plugin/cli/common/campaign.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/verify/server.h"

#define CORPUS_KINDS "-i takes a file, a folder of files or an afl-fuzz output folder."

void sequence_add(struct sequence *sequence, struct input *input) {
  // The room doubles whenever the count reaches a power of two.
  if ((sequence->count & (sequence->count - 1)) == 0)
    sequence->items = reallocate(sequence->items, 2 * sequence->count + 1, sizeof(void *));
  sequence->items[sequence->count++] = input;
}

void sequence_extend(struct sequence *sequence, const struct sequence *from, size_t start,
                     size_t end) {
  for (size_t i = start; i < end; i++) sequence_add(sequence, from->items[i]);
}

void sequence_free(struct sequence *sequence) {
  free(sequence->items);
  *sequence = (struct sequence){0};
}

// A linear congruential generator, of which only the upper bits are random enough.
static size_t random_below(uint64_t *state, size_t bound) {
  *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (size_t)((*state >> 32) * bound >> 32);
}

void sequence_shuffle(struct sequence *sequence, uint64_t *random) {
  for (size_t left = sequence->count; left > 1; left--) {
    size_t pick = random_below(random, left);
    struct input *picked = sequence->items[pick];
    sequence->items[pick] = sequence->items[left - 1];
    sequence->items[left - 1] = picked;
  }
}

static int by_content(const void *left, const void *right) {
  const struct input *one = *(struct input *const *)left;
  const struct input *other = *(struct input *const *)right;
  struct bytes a = one->content;
  struct bytes b = other->content;
  int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
  if (order == 0) order = (a.size > b.size) - (a.size < b.size);
  return order ? order : strcmp(one->path, other->path);
}

void sequence_sort(struct sequence *sequence) {
  if (sequence->count) qsort(sequence->items, sequence->count, sizeof(void *), by_content);
}

static bool is_real_folder(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// Hidden files are left out, and links to folders are not followed.
static void find_files_below(const char *top, struct strings *paths) {
  struct strings folders = {0};
  strings_add(&folders, copy_string(top));
  for (size_t next = 0; next < folders.count; next++) {
    struct strings children = {0};
    if (!list_folder(folders.items[next], &children))
      fail("cannot read the folder %s: %s", folders.items[next], strerror(errno));
    for (size_t i = 0; i < children.count; i++) {
      const char *child = children.items[i];
      if (file_name(child)[0] == '.') continue;
      if (is_real_folder(child)) strings_add(&folders, copy_string(child));
      if (is_file(child)) strings_add(paths, copy_string(child));
    }
    strings_free(&children);
  }
  strings_free(&folders);
}

static void find_inputs(const char *source, struct strings *paths) {
  static const char *const kinds[] = {"queue", "crashes", "hangs"};
  if (!is_folder(source)) {
    strings_add(paths, copy_string(source));
    return;
  }
  struct strings instances = find_instances(source);
  if (instances.count == 0) find_files_below(source, paths);
  for (size_t i = 0; i < instances.count; i++)
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
      find_saved_inputs(instances.items[i], kinds[kind], paths);
  strings_free(&instances);
}

static struct input *load_input(const char *path) {
  struct bytes content = {0};
  content.data = read_file(path, INPUT_LIMIT, &content.size);
  if (!content.data && errno != EFBIG)
    fail("cannot read the input %s: %s. " CORPUS_KINDS, path, strerror(errno));
  if (!content.data) {
    notice("skipping %s: it is over afl-fuzz's limit of 1 MiB", path);
    return NULL;
  }
  struct input *input = allocate(1, sizeof *input);
  *input = (struct input){.path = copy_string(path), .content = content};
  return input;
}

struct sequence corpus_load(const struct strings *sources, size_t *skipped) {
  struct strings paths = {0};
  for (size_t i = 0; i < sources->count; i++) find_inputs(sources->items[i], &paths);
  struct sequence corpus = {0};
  for (size_t i = 0; i < paths.count; i++) {
    struct input *input = load_input(paths.items[i]);
    if (input) sequence_add(&corpus, input);
  }
  if (corpus.count == 0) fail("no inputs in %s. " CORPUS_KINDS, sources->items[0]);
  *skipped = paths.count - corpus.count;
  strings_free(&paths);
  return corpus;
}

void corpus_free(struct sequence *corpus) {
  for (size_t i = 0; i < corpus->count; i++) {
    free(corpus->items[i]->path);
    free(corpus->items[i]->content.data);
    free(corpus->items[i]);
  }
  sequence_free(corpus);
}

enum verdict input_verdict(const struct input *input) {
  if (input->confirmed) return DIFFERENT;
  if (input->differed & ~input->unstable) return input->unconfirmed ? UNCONFIRMED : UNEXAMINED;
  return input->unstable ? UNSTABLE : SAME;
}
