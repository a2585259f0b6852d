// The report of `closurex status` as one web page that needs no other file.
#ifndef CLOSUREX_CLI_STATUS_PAGE_H
#define CLOSUREX_CLI_STATUS_PAGE_H

#include <jansson.h>

#include "afl-plugin/cli/common/alloc.h"

// `report` describes `folders`. `bundles` is where triage wrote them, or NULL for its default.
void print_page(const char *out_dir, const struct strings *folders, const json_t *report,
                const char *bundles);

#endif
