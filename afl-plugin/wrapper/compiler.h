// Finds AFL++'s compiler and our own files, and checks that the two fit together.

#ifndef CLOSUREX_WRAPPER_COMPILER_H
#define CLOSUREX_WRAPPER_COMPILER_H

#include <stdbool.h>

// The path of one of AFL++'s programs, from AFL_PATH or else PATH. Null if there is none.
char *find_afl_program(const char *name);

// The path of a file in lib/closurex, beside the wrapper's own folder.
char *own_path(const char *name);

// The same, but fails if the file is missing.
char *find_own_file(const char *name);

// Fails unless the compiler is new enough and uses the LLVM that the plugin was built for. Returns
// a description such as "AFL++ 4.21c, LLVM 19".
char *check_compiler(const char *afl_compiler, bool cxx);

#endif
