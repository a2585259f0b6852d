// Names the passes for opt, and decides when clang and lld run them.
//
// They run last, after the optimiser and after AFL++'s own passes, so both see exactly the code
// that they see under afl-clang-fast.

#include "llvm-passes/Passes.h"

#include "llvm/Passes/PassBuilder.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif
#if LLVM_VERSION_MAJOR < 15
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Transforms/IPO/PassManagerBuilder.h"
#endif

#include <cstdlib>

using namespace llvm;

namespace closurex {
namespace {

using Transform = bool (*)(Module &);

bool placeGlobals(Module &module) {
  const bool changed = placeKeptGlobals(module);
  return gatherGlobals(module) || changed;
}

bool hookCode(Module &module) {
  // LLVM's own coverage pass is still to come, and its allow and deny lists go by name.
  const bool hasCoverage = module.getNamedValue("__afl_area_ptr");
  bool changed = hasCoverage && renameMain(module);
  changed |= hookExits(module);
  changed |= hookAllocations(module);
  return changed;
}

bool afterCompiling(Module &module) {
  // With -flto the optimiser runs again at the link, and must still recognise malloc there.
  if (module.getModuleFlag("EnableSplitLTOUnit")) return false;
  // closurex-cc sets this for -fdata-sections, which the module does not record. Every global
  // then has a section already, which the linker must remain free to drop.
  const bool changed = !std::getenv("__CLOSUREX_DATA_SECTIONS") && gatherGlobals(module);
  return hookCode(module) || changed;
}

class ClosureX : public PassInfoMixin<ClosureX> {
public:
  explicit ClosureX(Transform transform) : transform(transform) {}
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) const {
    return transform(module) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }

private:
  Transform transform;
};

bool addNamedPass(StringRef name, ModulePassManager &passes,
                  ArrayRef<PassBuilder::PipelineElement>) {
  const Transform transform = StringSwitch<Transform>(name)
                                  .Case("closurex-rename-main", renameMain)
                                  .Case("closurex-globals", placeGlobals)
                                  .Case("closurex-exit", hookExits)
                                  .Case("closurex-heap", hookAllocations)
                                  .Default(nullptr);
  if (transform) passes.addPass(ClosureX(transform));
  return transform != nullptr;
}

void runLast(PassBuilder &builder, Transform transform) {
  builder.registerOptimizerLastEPCallback(
      [transform](ModulePassManager &passes, auto...) { passes.addPass(ClosureX(transform)); });
}

void registerPasses(PassBuilder &builder) {
  builder.registerPipelineParsingCallback(addNamedPass);
  runLast(builder, afterCompiling);
  // AddressSanitizer gives no redzone to a variable in closurex_keep, so it has to run first.
  // Clang registers it after the plugins, but before it starts to build the pipeline.
  builder.registerPipelineStartEPCallback(
      [&builder](ModulePassManager &, auto...) { runLast(builder, placeKeptGlobals); });
#if LLVM_VERSION_MAJOR >= 15
  builder.registerFullLinkTimeOptimizationLastEPCallback(
      [](ModulePassManager &passes, auto...) { passes.addPass(ClosureX(hookCode)); });
#endif
}

#if LLVM_VERSION_MAJOR < 15
// Before LLVM 15, AFL++'s LTO mode has lld use the legacy pass manager.
struct AfterLinking : ModulePass {
  static inline char id;
  AfterLinking() : ModulePass(id) {}
  bool runOnModule(Module &module) override { return hookCode(module); }
};

const RegisterStandardPasses afterLinking(PassManagerBuilder::EP_FullLinkTimeOptimizationLast,
                                          [](const PassManagerBuilder &,
                                             legacy::PassManagerBase &passes) {
                                            passes.add(new AfterLinking);
                                          });
#endif

} // namespace
} // namespace closurex

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "ClosureX", CLOSUREX_VERSION, closurex::registerPasses};
}
