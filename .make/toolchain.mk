# Finds AFL++ and the LLVM it was built for, and names the Debian package of whatever is missing.

# As closurex-cc does: in AFL_PATH first, then in PATH.
WITH_AFL := PATH="$(if $(AFL_PATH),$(AFL_PATH):)$$PATH"
AFL_COMPILER := $(shell $(WITH_AFL); command -v afl-clang-fast)
afl_says = $(if $(AFL_COMPILER),$(shell env -i PATH="$$PATH" AFL_QUIET=1 "$(AFL_COMPILER)" -h \
    2>&1 | sed -n '$1'))
afl_llvm := $(call afl_says,s/.*LLVM version \([0-9]*\) using the binary path "\(.*\)".*/\1 \2/p)
afl_if_old = $(filter 2.% 3.% 4.00% 4.01% 4.02% 4.03%,$(call afl_says,s/.*++\([0-9][0-9.a-z]*\).*/\1/p))
LLVM_MAJOR := $(word 1,$(afl_llvm))
LLVM_BIN := $(word 2,$(afl_llvm))

# Not taken from the environment, where a fuzzing set-up often has CC=afl-clang-fast.
CC := $(LLVM_BIN)/clang
CXX := $(LLVM_BIN)/clang++
OBJCOPY := objcopy
LLVM_CONFIG := $(LLVM_BIN)/llvm-config
TARGET := $(if $(LLVM_BIN),$(shell $(CC) -dumpmachine 2>/dev/null))
LLVM_INCLUDE = $(shell $(LLVM_CONFIG) --includedir 2>/dev/null)

# $(call need,WHAT,PACKAGE,FOUND) stops with one line if FOUND is empty.
need = $(if $(strip $3),,$(error $1 is missing: install the Debian package $2))
need_tool = $(call need,$1,$2,$(shell command -v $1))
need_header = $(call need,$1,$2,$(shell $(CC) $(CPPFLAGS) -E -include $1 -x c /dev/null \
    >/dev/null 2>&1 && echo found))

.PHONY: need-compiler need-llvm
need-compiler:
	@: $(call need,afl-clang-fast,afl++,$(AFL_COMPILER))
	@: $(if $(afl_if_old),$(error $(AFL_COMPILER) is AFL++ $(firstword $(afl_if_old)), but ClosureX \
	    needs 4.04c or later: build a newer one and give its folder as AFL_PATH))
	@: $(if $(LLVM_MAJOR),,$(error $(AFL_COMPILER) is the original AFL, or an AFL++ that was \
	    built without LLVM: build AFL++ with LLVM or install the Debian package afl++))
	@: $(call need_tool,$(firstword $(CC)),clang-$(LLVM_MAJOR))
	@: $(call need_tool,$(OBJCOPY),binutils)
	@: $(call need_header,stdio.h,libc6-dev)

need-llvm: need-compiler
	@: $(call need_tool,$(LLVM_CONFIG),llvm-$(LLVM_MAJOR)-dev)
	@: $(call need,llvm/Pass.h,llvm-$(LLVM_MAJOR)-dev,$(wildcard $(LLVM_INCLUDE)/llvm/Pass.h))
