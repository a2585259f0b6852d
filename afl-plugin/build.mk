# The compiler wrapper, the closurex command, the header, the mutator and the loader.

part = $(call objects,$(call sources,afl-plugin/$1,%.c))

WRAPPER := $(BUILD)/bin/closurex-cc
EXPORTS := $(BUILD)/lib/closurex/exports.list
WRAPPER_FLAGS = -DCLOSUREX_LLVM_MAJOR=$(LLVM_MAJOR) -DCLOSUREX_LLVM_BIN='"$(LLVM_BIN)"' \
    -DCLOSUREX_TARGET='"$(TARGET)"'

# ccache tells compilers apart by their time stamp, so a new plugin makes a new wrapper.
$(call part,wrapper): PART_FLAGS += $(WRAPPER_FLAGS)
$(WRAPPER): $(call part,wrapper) $(PASSES) | $(EXPORTS)
	$(call say,LD )
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) -o $@

$(EXPORTS): afl-plugin/wrapper/exports.list
	$(call say,CP )
	$(Q)cp $< $@

$(BUILD)/bin/closurex-c++: | $(WRAPPER)
	$(Q)ln -sf closurex-cc $@

CLI_LIBS := -ljansson -lmd -lelf -ldw -liberty -lpcap
.PHONY: need-cli-libraries
need-cli-libraries: need-compiler
	@: $(call need_header,jansson.h,libjansson-dev)
	@: $(call need_header,sha2.h,libmd-dev)
	@: $(call need_header,gelf.h,libelf-dev)
	@: $(call need_header,elfutils/libdwfl.h,libdw-dev)
	@: $(call need_header,libiberty/demangle.h,libiberty-dev)
	@: $(call need_header,pcap/pcap.h,libpcap-dev)

$(call part,cli): PART_FLAGS += -include afl-plugin/cli/common/older-libc.h
$(call part,cli): | need-cli-libraries
# `closurex recover` undoes journals with the runtime's own code, of which it needs little.
JOURNAL_OBJECTS := $(if $(RUNTIME),$(filter $(addprefix %/,base/os.c.o base/text.c.o \
    $(foreach name,aside folder log undo,rollback/$(name).c.o)) $(BUILD)/obj/libclosurex/arch/%, \
    $(RUNTIME_OBJECTS)))
CLI_FLAGS := -DCLOSUREX_HAS_RUNTIME=$(if $(RUNTIME),1,0)
$(call part,cli): PART_FLAGS += $(CLI_FLAGS)
$(BUILD)/obj/journal.o: $(JOURNAL_OBJECTS)
	$(call say,LD )
	$(Q)$(LD) -r $^ -o $@
	$(Q)$(OBJCOPY) --wildcard --keep-global-symbol 'cx_journals_*' $@

$(BUILD)/bin/closurex: $(call part,cli) $(if $(RUNTIME),$(BUILD)/obj/journal.o)
	$(call say,LD )
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CLI_LIBS) -o $@

# The second copy is the wrapper's, in a folder that brings no other header into a build.
$(BUILD)/include/closurex.h $(BUILD)/lib/closurex/include/closurex.h: afl-plugin/include/closurex.h
	$(call say,CP )
	$(Q)cp $< $@

$(call part,mutator): PART_FLAGS += -fPIC -fvisibility=hidden
$(BUILD)/lib/libclosurex-mutator.so: $(call part,mutator)
	$(call say,LD )
	$(Q)$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -o $@

# The loader is itself a target. AFL++'s settings in the caller's environment must not shape it.
LOADER_SOURCES := $(call sources,afl-plugin/loader,%.c)
LOADER_LIBS := -ldl -rdynamic # AFL++ itself exports only some of its CmpLog hooks
without_afl_settings = env $(addprefix -u ,$(filter-out AFL_PATH,$(filter AFL_%,$(.VARIABLES))))
$(BUILD)/bin/closurex-loader: $(wildcard afl-plugin/loader/*) $(WRAPPER) \
    $(PASSES) $(RUNTIME)
	$(call say,CC )
	$(Q)$(without_afl_settings) AFL_QUIET=1 AFL_LLVM_DENYLIST=afl-plugin/loader/deny.txt \
	    $(WRAPPER) $(C_BASE) $(WARNINGS) -O2 \
	    -ffile-prefix-map="$(CURDIR)"=. $(LOADER_SOURCES) $(LOADER_LIBS) -o $@

# All that building a target needs. Unlike the closurex command, it uses no library.
.PHONY: compiler
compiler: $(RUNTIME) $(addprefix $(BUILD)/,bin/closurex-cc bin/closurex-c++ \
    lib/closurex/include/closurex.h)

# The loader calls the runtime, so another CPU has none.
LOADER := $(if $(RUNTIME),bin/closurex-loader)
all: compiler $(addprefix $(BUILD)/,bin/closurex $(LOADER) include/closurex.h \
    lib/libclosurex-mutator.so)
