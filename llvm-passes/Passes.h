// The passes of the plugin, and what they share. Each returns whether it changed the module.
//
// A pass may make a run faster or a report clearer, but no result depends on it: whatever a pass
// does not reach, the runtime restores all the same.

#ifndef CLOSUREX_PASSES_H
#define CLOSUREX_PASSES_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace closurex {

bool renameMain(llvm::Module &module);
bool gatherGlobals(llvm::Module &module);
bool placeKeptGlobals(llvm::Module &module);
bool hookExits(llvm::Module &module);
bool hookAllocations(llvm::Module &module);

// A detour calls a hook of the runtime and then jumps to a target function, with the same
// arguments. Its callers' code and frames stay as they were, and it leaves no frame of its own
// in a stack trace. Hooks are weak references, so that the code links and loads without them.
class Detour {
public:
  explicit Detour(llvm::Function &target);

  llvm::Function &function() const { return *detour; }
  llvm::IRBuilder<> &builder() { return code; }

  // Ends the detour. The hook is called if it is linked in and `condition`, if given, holds.
  void finish(llvm::StringRef hook, llvm::ArrayRef<llvm::Value *> arguments,
              llvm::Value *condition = nullptr);

  // Sends the module's direct calls of the target through the detour.
  void takeCalls();

private:
  llvm::Function &target;
  llvm::Function *detour;
  llvm::IRBuilder<> code;
};

// The function of that name if the module calls it directly but does not define it, else null.
llvm::Function *calledExternal(llvm::Module &module, llvm::StringRef name);

// The function of that name, declared as a weak reference if the module does not have it yet.
llvm::Constant *weakReference(llvm::Module &module, llvm::StringRef name, llvm::FunctionType *type);

} // namespace closurex

#endif
