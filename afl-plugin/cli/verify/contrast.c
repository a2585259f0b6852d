// Where two runs part, in words.
#include "afl-plugin/cli/verify/contrast.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/text.h"

enum { CONTEXT_BYTES = 40, EXCERPT_BYTES = 100 };

struct phrases {
  char *where, *expected, *got;
};

static char *excerpt(struct bytes text, size_t start, size_t parting) {
  if (start >= text.size) return copy_string("(the output has ended)");
  size_t end = parting;
  while (end < text.size && end - start < EXCERPT_BYTES && text.data[end] != '\n') end++;
  if (end == parting && end < text.size) end++; // the newline is what differs
  return printable_bytes(text.data + start, end - start);
}

static struct phrases contrast_text(struct bytes expected, struct bytes got, struct bytes prelude) {
  if (bytes_start_with(expected, prelude) && !bytes_start_with(got, prelude))
    expected = (struct bytes){expected.data + prelude.size, expected.size - prelude.size};
  size_t at = 0;
  size_t line = 1;
  size_t start = 0;
  for (; at < expected.size && at < got.size && expected.data[at] == got.data[at]; at++) {
    if (got.data[at] != '\n') continue;
    line++;
    start = at + 1;
  }
  if (at == expected.size && at == got.size)
    return (struct phrases){copy_string("after the first MiB"), copy_string("(not kept)"),
                            copy_string("(not kept)")};
  if (at - start > CONTEXT_BYTES) start = at - CONTEXT_BYTES;
  return (struct phrases){format("line %zu", line), excerpt(expected, start, at),
                          excerpt(got, start, at)};
}

static unsigned hits(struct bytes map, size_t edge) {
  return edge < map.size ? (uint8_t)map.data[edge] : 0;
}

static char *describe_hits(unsigned count) { return format("%u hit%s", count, plural(count)); }

static struct phrases contrast_maps(struct bytes expected, struct bytes got) {
  size_t count = 0;
  size_t first = 0;
  for (size_t edge = 0; edge < expected.size || edge < got.size; edge++)
    if (hits(expected, edge) != hits(got, edge) && count++ == 0) first = edge;
  return (struct phrases){format("%zu edge%s, first edge %zu", count, plural(count), first),
                          describe_hits(hits(expected, first)), describe_hits(hits(got, first))};
}

static char *describe_file(const struct written_file *written) {
  return written ? format("written, with mode %04o", written->mode & ALLPERMS)
                 : copy_string("(not written)");
}

static struct phrases contrast_files(const struct evidence *expected, const struct evidence *got) {
  struct file_pair pair;
  if (!written_differ(expected->files, got->files, &pair))
    return (struct phrases){copy_string(""), copy_string("(not kept)"), copy_string("(not kept)")};
  const char *name = (pair.expected ?: pair.got)->file->name;
  if (!pair.expected || !pair.got || pair.expected->mode != pair.got->mode)
    return (struct phrases){printable(name), describe_file(pair.expected), describe_file(pair.got)};
  struct phrases phrases =
      contrast_text(expected->file_heads[pair.expected - expected->files.items],
                    got->file_heads[pair.got - got->files.items], (struct bytes){0});
  char *where = format("%s, %s", name, phrases.where);
  free(phrases.where);
  phrases.where = printable(where);
  free(where);
  return phrases;
}

static struct phrases choose_phrases(const struct session *session, const struct evidence *expected,
                                     const struct evidence *got, enum aspect aspect) {
  if (aspect == OUTCOME)
    return (struct phrases){copy_string(""), describe_outcome(expected->status),
                            describe_outcome(got->status)};
  if (aspect == COVERAGE) return contrast_maps(expected->map, got->map);
  if (aspect == FILES) return contrast_files(expected, got);
  int stream = aspect == OUTPUT ? STDOUT : STDERR;
  return contrast_text(expected->output[stream], got->output[stream],
                       session->target.prelude[stream]);
}

json_t *contrast(const struct session *session, const struct difference *difference,
                 enum aspect aspect) {
  struct phrases phrases = choose_phrases(session, &difference->expected, &difference->got, aspect);
  json_t *object = json_pack("{ss ss ss ss}", "aspect", aspect_names[aspect], "where",
                             phrases.where, "expected", phrases.expected, "got", phrases.got);
  free(phrases.where);
  free(phrases.expected);
  free(phrases.got);
  return object;
}
