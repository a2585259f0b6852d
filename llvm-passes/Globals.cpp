// Gathers the program's writable globals in .data.closurex and .bss.closurex, and those marked
// CLOSUREX_KEEP in closurex_keep, which the runtime does not restore. Shown as C:
//
//   #pragma clang section data=".data.closurex" bss=".bss.closurex"
//
// Unlike a section attribute, that form changes neither alignment nor AddressSanitizer's
// redzones. Linkers fold both sections into .data and .bss in input order, so every global keeps
// its neighbours.
//
//   opt -load-pass-plugin=passes.so -passes=closurex-globals

#include "llvm-passes/Passes.h"

using namespace llvm;

namespace closurex {
namespace {

constexpr const char *keepSection = "closurex_keep";

bool isPlaced(const GlobalVariable &global) {
  return global.hasSection() || global.hasImplicitSection();
}

// The linker decides where common and comdat variables lie, so those stay where they are.
bool isOrdinary(const GlobalVariable &global) {
  return !global.isDeclarationForLinker() && !global.isConstant() && !global.isThreadLocal() &&
         !global.hasCommonLinkage() && !global.hasComdat() && !global.hasAppendingLinkage() &&
         !isPlaced(global);
}

// These models keep big variables apart, in .ldata and .lbss.
bool hasLargeData(const Module &module) {
  return module.getCodeModel() == CodeModel::Medium || module.getCodeModel() == CodeModel::Large;
}

// An entry of llvm.global.annotations is {variable, text, file, line, arguments}.
GlobalVariable *keptVariable(Constant &entry) {
  const auto *text = dyn_cast<GlobalVariable>(entry.getOperand(1)->stripPointerCasts());
  if (!text || !text->hasInitializer()) return nullptr;
  const auto *bytes = dyn_cast<ConstantDataArray>(text->getInitializer());
  if (!bytes || !bytes->isCString() || bytes->getAsCString() != "closurex.keep") return nullptr;
  return dyn_cast<GlobalVariable>(entry.getOperand(0)->stripPointerCasts());
}

bool keep(GlobalVariable &global) {
  if (global.isDeclarationForLinker() || global.isConstant()) return false;
  if (global.getSection() == keepSection) return false;
  if (global.isThreadLocal() || global.hasSection()) {
    global.getContext().emitError("closurex: CLOSUREX_KEEP cannot apply to '" + global.getName() +
                                  "', which is thread-local or has a section of its own; "
                                  "make it an ordinary global or static variable");
    return false;
  }
  if (global.hasCommonLinkage()) global.setLinkage(GlobalValue::WeakAnyLinkage);
  global.setAttributes({});
  global.setSection(keepSection);
  return true;
}

} // namespace

bool placeKeptGlobals(Module &module) {
  const GlobalVariable *annotations = module.getNamedGlobal("llvm.global.annotations");
  if (!annotations || !annotations->hasInitializer()) return false;

  bool changed = false;
  for (const Use &entry : annotations->getInitializer()->operands())
    if (GlobalVariable *global = keptVariable(*cast<Constant>(entry.get())))
      changed |= keep(*global);
  return changed;
}

bool gatherGlobals(Module &module) {
  if (hasLargeData(module)) return false;
  bool changed = false;
  for (GlobalVariable &global : module.globals()) {
    if (!isOrdinary(global)) continue;
    global.addAttribute("data-section", ".data.closurex");
    global.addAttribute("bss-section", ".bss.closurex");
    changed = true;
  }
  return changed;
}

} // namespace closurex
