// Writes the object file that carries the build record into an executable.

#ifndef CLOSUREX_WRAPPER_OBJECT_H
#define CLOSUREX_WRAPPER_OBJECT_H

#include <stdbool.h>
#include <stddef.h>

// The object's section .closurex.build holds `record`. Returns false, with errno, on failure.
bool write_record_object(int descriptor, const char *record, size_t size);

#endif
