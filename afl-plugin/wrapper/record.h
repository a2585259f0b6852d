// The record of how an executable was built, which `closurex triage` puts in its reports.

#ifndef CLOSUREX_WRAPPER_RECORD_H
#define CLOSUREX_WRAPPER_RECORD_H

#include "afl-plugin/wrapper/request.h"

// Makes an object file that holds the record, and returns a path under which the linker finds it.
char *write_build_record(const struct request *request, const char *compiler);

#endif
