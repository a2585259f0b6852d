// Builds the small functions through which the passes reach the runtime. Shown as C:
//
//   static T detour(ARGUMENTS) {
//     if (&hook) hook(...);
//     [[clang::musttail]] return target(ARGUMENTS);
//   }

#include "llvm-passes/Passes.h"

using namespace llvm;

namespace closurex {
namespace {

// AFL++ adds no coverage to a function whose name starts with "ign.", should it see this code.
std::string detourName(StringRef target) { return ("ign.closurex." + target).str(); }

bool isDirectCall(const Use &use) {
  const auto *call = dyn_cast<CallBase>(use.getUser());
  return call && call->isCallee(&use) &&
         call->getFunctionType() == cast<Function>(use.get())->getFunctionType();
}

AttributeList signatureAttributes(const Function &function) {
  return function.getAttributes().removeFnAttributes(function.getContext());
}

Function *declareDetour(Function &target) {
  Function *detour = Function::Create(target.getFunctionType(), GlobalValue::InternalLinkage,
                                      detourName(target.getName()), target.getParent());
  detour->setCallingConv(target.getCallingConv());
  detour->setAttributes(signatureAttributes(target));
  detour->addFnAttr(Attribute::NoInline);
  detour->addFnAttr(Attribute::NoSanitizeCoverage);
  detour->addFnAttr(Attribute::DisableSanitizerInstrumentation);
  // A stack trace taken inside the hook must get past the detour, by either way of unwinding.
  detour->addFnAttr("frame-pointer", "all");
#if LLVM_VERSION_MAJOR >= 15
  detour->setUWTableKind(UWTableKind::Default);
#else
  detour->setHasUWTable();
#endif
  return detour;
}

} // namespace

Detour::Detour(Function &target)
    : target(target), detour(declareDetour(target)),
      code(BasicBlock::Create(target.getContext(), "entry", detour)) {}

void Detour::finish(StringRef hook, ArrayRef<Value *> arguments, Value *condition) {
  SmallVector<Type *> types;
  for (const Value *argument : arguments) types.push_back(argument->getType());
  FunctionType *type = FunctionType::get(code.getVoidTy(), types, false);
  Constant *callee = weakReference(*target.getParent(), hook, type);

  BasicBlock *call = BasicBlock::Create(code.getContext(), "hook", detour);
  BasicBlock *jump = BasicBlock::Create(code.getContext(), "jump", detour);
  Value *linked = code.CreateIsNotNull(callee);
  code.CreateCondBr(condition ? code.CreateAnd(condition, linked) : linked, call, jump);

  code.SetInsertPoint(call);
  code.CreateCall(type, callee, arguments);
  code.CreateBr(jump);

  code.SetInsertPoint(jump);
  SmallVector<Value *> own;
  for (Argument &argument : detour->args()) own.push_back(&argument);
  CallInst *result = code.CreateCall(&target, own);
  result->setTailCallKind(CallInst::TCK_MustTail);
  result->setCallingConv(target.getCallingConv());
  result->setAttributes(signatureAttributes(target));
  code.CreateRet(result->getType()->isVoidTy() ? nullptr : result);
}

void Detour::takeCalls() {
  target.replaceUsesWithIf(detour, [this](const Use &use) {
    return isDirectCall(use) && cast<CallBase>(use.getUser())->getFunction() != detour;
  });
}

Function *calledExternal(Module &module, StringRef name) {
  Function *function = module.getFunction(name);
  if (!function || !function->isDeclaration() || function->isVarArg()) return nullptr;
  if (module.getFunction(detourName(name))) return nullptr;
  return any_of(function->uses(), isDirectCall) ? function : nullptr;
}

Constant *weakReference(Module &module, StringRef name, FunctionType *type) {
  if (!module.getNamedValue(name))
    return Function::Create(type, GlobalValue::ExternalWeakLinkage, name, module);
  return cast<Constant>(module.getOrInsertFunction(name, type).getCallee());
}

} // namespace closurex
