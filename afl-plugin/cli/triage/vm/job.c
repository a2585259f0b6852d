// A piece of work for a virtual machine.
#include "afl-plugin/cli/triage/vm/job.h"

#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

void add_place(struct vm_job *job, enum placing how, const char *source, const char *path) {
  strings_add(&job->places, format("%c", how));
  strings_add(&job->places, resolve_path(source));
  strings_add(&job->places, resolve_path(path));
}

json_t *vm_job_to_json(const struct vm_job *job) {
  return json_pack("{so so so so so sb}", "words", json_exact_list(&job->words), "environment",
                   json_exact_list(&job->environment), "places", json_exact_list(&job->places),
                   "input_path", json_exact(job->input_path), "answer_path",
                   json_exact(job->answer_path), "lifeline", job->lifeline);
}

struct vm_job vm_job_from_json(const json_t *json) {
  struct vm_job job = {.input_path = exact_text(json_object_get(json, "input_path")),
                       .answer_path = exact_text(json_object_get(json, "answer_path")),
                       .lifeline = flag_at(json, "lifeline")};
  exact_list(json_object_get(json, "words"), &job.words);
  exact_list(json_object_get(json, "environment"), &job.environment);
  exact_list(json_object_get(json, "places"), &job.places);
  return job;
}
