// The bugs that triage has found, from its bundles.
#include "afl-plugin/cli/status/bugs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/bundle/manifest.h"
#include "afl-plugin/cli/triage/crash/report.h"

static json_t *describe_bug(const json_t *manifest) {
  const json_t *crash = json_object_get(manifest, "crash");
  char *title = crash_title(crash);
  char *frames = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&frames, &size);
  if (!stream) fail_out_of_memory();
  print_frames(stream, json_object_get(crash, "frames"));
  fclose(stream);
  json_t *bug =
      json_pack("{so ss ss so}", "title", json_text(title), "summary", text_at(crash, "summary"),
                "found", text_at(manifest, "found"), "frames", json_text(frames));
  free(title);
  free(frames);
  return bug;
}

static json_t *describe_bundle(const char *folder) {
  char *problem = NULL;
  char *real = realpath(folder, NULL);
  json_t *manifest = load_manifest(real ?: folder, &problem);
  json_t *bug =
      manifest ? describe_bug(manifest) : json_pack("{so}", "problem", json_text(problem));
  json_object_set_new(bug, "id", json_text(file_name(folder)));
  json_decref(manifest);
  free(real);
  free(problem);
  return bug;
}

json_t *list_bugs(const char *bundles) {
  struct strings paths = {0};
  if (!list_folder(bundles, &paths))
    fail("cannot read the folder %s: %s. Give --bundles the folder that 'closurex triage' wrote.",
         bundles, strerror(errno));
  json_t *bugs = json_array();
  for (size_t i = 0; i < paths.count; i++)
    if (file_name(paths.items[i])[0] != '.' && is_folder(paths.items[i]))
      json_array_append_new(bugs, describe_bundle(paths.items[i]));
  strings_free(&paths);
  return bugs;
}
