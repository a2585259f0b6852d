# `make lint` checks all code, or with LINT_FILES=... only those files.

LINT_FILES ?= .ci/run \
    $(call sources,afl-plugin harness-template libclosurex llvm-passes test,%)

.PHONY: lint lint-checks lint-format lint-shell lint-flake8 lint-layers

lint: packages-lint
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync lint-checks

# The loader is built in one step, so these objects serve only to show who calls whom.
LOADER_STUBS := '-D__AFL_INIT()=' '-D__AFL_LOOP(n)=(n)'
$(call part,loader): PART_FLAGS += $(LOADER_STUBS)
lint-layers: $(RUNTIME_OBJECTS) $(foreach name,cli wrapper mutator loader,$(call part,$(name)))
	$(Q)test/layers/check.py --objects $(BUILD)/obj

# The lists are worked out only when they are needed.
ifneq ($(filter lint-checks,$(MAKECMDGOALS)),)
$(foreach file,$(LINT_FILES),$(if $(wildcard $(file)),,$(error $(file): no such file)))

scripts_in = $(shell awk 'FNR == 1 && /^.!.*$1/ { print FILENAME } { nextfile }' /dev/null \
    $(filter-out $(patsubst %/.,%,$(wildcard $(LINT_FILES:=/.))),$(LINT_FILES)))
in_folders = $(foreach file,$2,$(if $(filter $1,$(subst /, ,$(dir $(file)))),$(file)))

C_FILES := $(filter %.c %.h %.cc %.cpp,$(LINT_FILES))
SHELL_FILES := $(call scripts_in,sh$$)
PYTHON_FILES := $(sort $(filter %.py,$(LINT_FILES)) $(call scripts_in,python))

# Programs in these folders are wrong on purpose. Headers are checked where they are included.
# A CPU's folder is checked on that CPU.
TIDY_FILES := $(filter-out %.h $(filter-out $(CPU_SOURCES),$(wildcard libclosurex/arch/*/*.c)) \
    $(call in_folders,programs cases,$(C_FILES)),$(C_FILES))
TYPED_FILES := $(foreach file,$(call in_folders,bench demo layers,$(PYTHON_FILES)), \
    $(if $(filter test_% conftest.py,$(notdir $(file))),,$(file)))
TYPED_FOLDERS := $(sort $(dir $(TYPED_FILES)))

lint-checks: lint-format lint-shell lint-flake8 $(TYPED_FOLDERS:%/=lint-mypy/%) \
    $(TIDY_FILES:%=lint-tidy/%) $(if $(filter libclosurex/% afl-plugin/%,$(C_FILES)),lint-layers)
	@echo 'lint: no findings'

lint-format:
	$(Q)$(if $(C_FILES),$(LLVM_BIN)/clang-format --dry-run -Werror $(C_FILES))

lint-shell:
	$(Q)$(if $(SHELL_FILES),shellcheck $(SHELL_FILES))

lint-flake8:
	$(Q)$(if $(PYTHON_FILES),flake8 $(PYTHON_FILES))

# One folder at a time, because each has a script named `run`.
lint-mypy/%:
	$(Q)MYPYPATH=test:$* mypy --cache-dir $(BUILD)/mypy/$* \
	    $(foreach file,$(TYPED_FILES),$(if $(filter $*/,$(dir $(file))),$(file)))

TIDY_FLAGS = $(C_BASE)
lint-tidy/%.cc: TIDY_FLAGS = -std=c++17 -Iafl-plugin/include
lint-tidy/%.cpp: TIDY_FLAGS = $(CXX_BASE)
lint-tidy/afl-plugin/wrapper/%: TIDY_FLAGS = $(C_BASE) $(WRAPPER_FLAGS)
lint-tidy/afl-plugin/cli/%: TIDY_FLAGS = $(C_BASE) $(CLI_FLAGS)
lint-tidy/afl-plugin/loader/%: TIDY_FLAGS = $(C_BASE) $(LOADER_STUBS)
lint-tidy/afl-plugin/runtime/% lint-tidy/libclosurex/%: TIDY_FLAGS = $(C_BASE) $(RUNTIME_FLAGS)

# Without carets, clang does not count aloud the warnings that it drops from system headers.
lint-tidy/%:
	$(Q)$(LLVM_BIN)/clang-tidy --quiet $* -- $(TIDY_FLAGS) -Wall -Wextra -fno-caret-diagnostics
endif
