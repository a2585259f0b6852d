// A piece of work for a virtual machine. It is done as root, in namespaces of its own, on a copy of
// the host's files that is writable and thrown away when it ends.
#ifndef CLOSUREX_TRIAGE_VM_JOB_H
#define CLOSUREX_TRIAGE_VM_JOB_H

#include <jansson.h>
#include <stdbool.h>

#include "afl-plugin/cli/common/alloc.h"

// How something of the host's is put at another path in that copy.
enum placing {
  PLACE_COPY = 'c',      // a file or folder that the job may change, for itself
  PLACE_READ_ONLY = 'r', // one that it may not, and that it sees as the host changes it
  PLACE_OWN = 'o',       // the one folder of the host's that this machine can write
};

// All paths are absolute and free of links.
struct vm_job {
  struct strings words;       // for the function that the guest serves
  struct strings environment; // all of it
  struct strings places;      // three words for each
  const char *input_path;     // where the input file is put, or NULL
  const char *answer_path;    // a file that is sent back, or NULL
  bool lifeline;              // standard input stays silent until the host asks the job to end
};

// Later places cover earlier ones.
void add_place(struct vm_job *job, enum placing how, const char *source, const char *path);

json_t *vm_job_to_json(const struct vm_job *job);
struct vm_job vm_job_from_json(const json_t *json);

#endif
