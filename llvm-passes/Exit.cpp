// Sends _exit, _Exit and quick_exit to the control loop. Shown as C, a call of _exit becomes:
//
//   if (&_exit == &_Exit) __closurex_exit(status);
//   _exit(status);
//
// `exit` is left alone: it takes libc's real path, so that the program's handlers run.
//
//   opt -load-pass-plugin=passes.so -passes=closurex-exit

#include "llvm-passes/Passes.h"

#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace closurex {
namespace {

// The address as the linker resolves it. LLVM assumes that two names never share an address, so
// the value passes through an empty piece of assembly.
Value *linkedAddress(Detour &detour, StringRef name) {
  Module &module = *detour.function().getParent();
  Constant *symbol = weakReference(module, name, detour.function().getFunctionType());
  // Otherwise code that is not position-independent would get the address of a PLT entry.
  if (Function *function = module.getFunction(name))
    if (function->isDeclaration() && function->hasDefaultVisibility()) function->setDSOLocal(false);
  FunctionType *type = FunctionType::get(symbol->getType(), {symbol->getType()}, false);
  return detour.builder().CreateCall(type, InlineAsm::get(type, "", "=r,0", false), {symbol});
}

// In libc the two are one function. They differ if another file defines or wraps one of them, or
// a sanitizer intercepts it, and then that code must run.
Value *exitIsLibcs(Detour &detour) {
  Value *lower = linkedAddress(detour, "_exit");
  Value *upper = linkedAddress(detour, "_Exit");
  return detour.builder().CreateICmpEQ(lower, upper);
}

bool takesStatus(const Function &function) {
  return function.arg_size() == 1 && function.getArg(0)->getType()->isIntegerTy(32);
}

bool hookExit(Module &module, StringRef name) {
  Function *target = calledExternal(module, name);
  if (!target || !takesStatus(*target)) return false;

  Detour detour(*target);
  Value *status = detour.function().getArg(0);
  if (name == "quick_exit")
    detour.finish("__closurex_quick_exit", {status});
  else
    detour.finish("__closurex_exit", {status}, exitIsLibcs(detour));
  detour.takeCalls();
  return true;
}

} // namespace

bool hookExits(Module &module) {
  bool changed = false;
  for (const char *name : {"_exit", "_Exit", "quick_exit"}) changed |= hookExit(module, name);
  return changed;
}

} // namespace closurex
