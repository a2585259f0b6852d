// Shows the size of each allocation to the runtime. Shown as C, calloc(count, size) becomes:
//
//   __closurex_allocating(count, size), calloc(count, size)
//
// Whichever allocator the program links still does the work.
//
//   opt -load-pass-plugin=passes.so -passes=closurex-heap

#include "llvm-passes/Passes.h"

using namespace llvm;

namespace closurex {
namespace {

constexpr int none = -1;

struct Allocator {
  const char *name;
  unsigned arguments;
  int count; // the positions of the arguments whose product is the size
  int size;
};

constexpr Allocator allocators[] = {
    {"malloc", 1, none, 0},
    {"calloc", 2, 0, 1},
    {"realloc", 2, none, 1},
    {"reallocarray", 3, 1, 2},
    {"aligned_alloc", 2, none, 1},
    {"memalign", 2, none, 1},
    {"posix_memalign", 3, none, 2},
    {"valloc", 1, none, 0},
    {"pvalloc", 1, none, 0},
    // operator new and new[]: plain, nothrow, aligned, and both
    {"_Znwm", 1, none, 0},
    {"_Znam", 1, none, 0},
    {"_ZnwmRKSt9nothrow_t", 2, none, 0},
    {"_ZnamRKSt9nothrow_t", 2, none, 0},
    {"_ZnwmSt11align_val_t", 2, none, 0},
    {"_ZnamSt11align_val_t", 2, none, 0},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", 3, none, 0},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", 3, none, 0},
};

// Old code declares malloc by hand, and other code uses these names for something else.
bool hasSignature(const Function &function, const Allocator &allocator) {
  auto isSize = [&](int position) {
    return position == none || function.getArg(position)->getType()->isIntegerTy(64);
  };
  return function.arg_size() == allocator.arguments && isSize(allocator.count) &&
         isSize(allocator.size);
}

bool hookAllocator(Module &module, const Allocator &allocator) {
  Function *target = calledExternal(module, allocator.name);
  if (!target || !hasSignature(*target, allocator)) return false;

  Detour detour(*target);
  auto factor = [&](int position) -> Value * {
    if (position == none) return detour.builder().getInt64(1);
    return detour.function().getArg(position);
  };
  detour.finish("__closurex_allocating", {factor(allocator.count), factor(allocator.size)});
  detour.takeCalls();
  return true;
}

} // namespace

bool hookAllocations(Module &module) {
  bool changed = false;
  for (const Allocator &allocator : allocators) changed |= hookAllocator(module, allocator);
  return changed;
}

} // namespace closurex
