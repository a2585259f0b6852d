// Renames main, and adds a new main that first makes sure of the runtime. Shown as C:
//
//   static int renamed(int argc, char **argv) { ...the program's main... }
//   int main(int argc, char **argv) { __closurex_enter(); return renamed(argc, argv); }
//
//   opt -load-pass-plugin=passes.so -passes=closurex-rename-main

#include "llvm-passes/Passes.h"

#include "llvm/IR/DIBuilder.h"

using namespace llvm;

namespace closurex {
namespace {

// The C++ mangling of a file-local `main`. Sanitizers, debuggers and profilers name frames from
// the symbol table, and all of them print this symbol as plain "main".
constexpr const char *newName = "_ZL4main";

void describeArguments(Function &entry, DIBuilder &info, const DILocation &location) {
  static const char *const names[] = {"argc", "argv", "envp"};
  DISubprogram *scope = entry.getSubprogram();
  const auto types = scope->getType()->getTypeArray(); // the result's comes first
  for (Argument &argument : entry.args()) {
    const unsigned number = argument.getArgNo() + 1;
    if (number > std::size(names) || number >= types.size()) return;
    DILocalVariable *variable = info.createParameterVariable(
        scope, names[number - 1], number, scope->getFile(), scope->getLine(), types[number]);
#if LLVM_VERSION_MAJOR >= 21
    const auto position = entry.getEntryBlock().end();
#else
    BasicBlock *position = &entry.getEntryBlock();
#endif
    info.insertDbgValueIntrinsic(&argument, variable, info.createExpression(), &location, position);
  }
}

// `break main` also stops in the new main, which must then look like the program's.
void describe(Detour &entry, const Function &program) {
  DISubprogram *original = program.getSubprogram();
  if (!original) return;
  DIBuilder info(*entry.function().getParent(), true, original->getUnit());
  DISubprogram *copy = info.createFunction(
      original->getScope(), original->getName(), "", original->getFile(), original->getLine(),
      original->getType(), original->getScopeLine(), DINode::FlagArtificial,
      DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized);
  entry.function().setSubprogram(copy);
  DILocation *location = DILocation::get(program.getContext(), original->getScopeLine(), 0, copy);
  entry.builder().SetCurrentDebugLocation(location);
  describeArguments(entry.function(), info, *location);
  info.finalizeSubprogram(copy);
}

void takeOverSymbol(Function &entry, Function &program) {
  entry.takeName(&program);
  entry.setLinkage(program.getLinkage());
  entry.setVisibility(program.getVisibility());
  entry.setDSOLocal(program.isDSOLocal());
  entry.setComdat(program.getComdat());
  program.setName(newName);
  program.setLinkage(GlobalValue::InternalLinkage);

  // UBSan's type tag is read through pointers to main, and those now lead to the new one.
  program.setPrologueData(nullptr);
  program.replaceUsesWithIf(&entry,
                            [](const Use &use) { return !isa<BlockAddress>(use.getUser()); });
}

} // namespace

bool renameMain(Module &module) {
  Function *program = module.getFunction("main");
  if (!program || program->isDeclarationForLinker() || program->hasLocalLinkage() ||
      program->isVarArg() || module.getNamedValue(newName))
    return false;

  Detour entry(*program);
  describe(entry, *program);
  takeOverSymbol(entry.function(), *program);
  entry.finish("__closurex_enter", {});
  return true;
}

} // namespace closurex
