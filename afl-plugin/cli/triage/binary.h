// What an ELF file says about itself.
#ifndef CLOSUREX_TRIAGE_BINARY_H
#define CLOSUREX_TRIAGE_BINARY_H

#include <jansson.h>
#include <stdbool.h>

bool is_shared_library(const char *path);
// The dynamic loader that a program asks for, or NULL.
char *loader_of(const char *path);
// Whether the file holds `text` as a C string, or as the end of one.
bool holds_string(const char *path, const char *text);
// Whether `main` is AFL++'s driver for LLVMFuzzerTestOneInput.
bool has_fuzzer_driver(const char *path);
// Whether it has a sanitizer that needs terabytes of address space.
bool reserves_shadow(const char *path);
// Whether closurex-cc linked it, so that it obeys CLOSUREX_SEED.
bool has_runtime(const char *path);
// {commit, compiler, flags, sanitizers}: each is text, or null if the build did not record it.
json_t *build_facts(const char *path);

#endif
