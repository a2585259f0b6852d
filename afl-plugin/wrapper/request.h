// What a compiler command asks for, worked out from its arguments and AFL++'s variables.

#ifndef CLOSUREX_WRAPPER_REQUEST_H
#define CLOSUREX_WRAPPER_REQUEST_H

#include "afl-plugin/wrapper/util.h"

// In rising order of precedence: with both -shared and -c, the product is an object.
enum product {
  EXECUTABLE,
  LIBRARY, // a shared library or a partial link
  OBJECT,  // or assembly
  NO_CODE, // preprocessing, a syntax check or a query
};

struct request {
  enum product product;
  struct words options;        // the compiler driver's own, without their separate values
  bool names_file;             // not only options
  bool uninstrumented;         // AFL++ is told to act as the plain compiler
  bool lto;                    // AFL++'s LTO mode, which adds coverage while linking
  bool is_static;              // libc becomes part of the executable
  bool data_sections;          // -fdata-sections is in effect
  const char *unserved;        // the option that our runtime cannot serve, or null
  const char *dependency_file; // where the linker lists its inputs, or null
};

struct request read_request(char *const *arguments);

// Whether AFL_CC_COMPILER chooses the LTO mode.
bool environment_chooses_lto(void);

#endif
