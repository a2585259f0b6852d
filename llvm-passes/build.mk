# The pass plugin. It takes LLVM's symbols from the clang, opt or lld that loads it.

PASSES := $(BUILD)/lib/closurex/passes.so

CXXFLAGS ?= -O1
CXX_BASE = -std=c++17 -I. -isystem $(LLVM_INCLUDE) -fno-exceptions -fno-rtti \
    $(filter -D%,$(shell $(LLVM_CONFIG) --cppflags)) -DCLOSUREX_VERSION='"$(VERSION)"'

$(BUILD)/obj/%.cpp.o: %.cpp $(SETTINGS) | need-llvm
	$(call say,CXX)
	$(Q)$(CXX) $(CXX_BASE) $(COMMON) -fPIC -fvisibility-inlines-hidden $(CPPFLAGS) $(CXXFLAGS) \
	    -c $< -o $@

# Exporting only the entry point keeps loading quick, which every compilation pays for.
$(PASSES): $(call objects,$(wildcard llvm-passes/*.cpp)) llvm-passes/exports.map
	$(call say,LD )
	$(Q)$(CXX) -shared $(CXXFLAGS) $(LDFLAGS) $(filter %.o,$^) -Wl,--as-needed,-z,nodelete \
	    -Wl,--version-script=llvm-passes/exports.map -o $@

all: $(PASSES)
