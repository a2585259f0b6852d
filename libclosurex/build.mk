# The runtime: libclosurex and the control loop, joined into the one object that targets link.

# On a CPU without a folder in arch/ there is none, and closurex-cc builds plain AFL++ targets.
CPU := $(firstword $(subst -, ,$(TARGET)))
CPU_SOURCES := $(if $(CPU),$(call sources,libclosurex/arch/$(CPU),%.c %.S))
RUNTIME := $(if $(CPU_SOURCES),$(addprefix $(BUILD)/lib/closurex/,runtime.o static.o))
STATIC_ONLY := $(call objects,libclosurex/base/static-libc.c)
RUNTIME_OBJECTS := $(call objects,$(CPU_SOURCES) $(wildcard libclosurex/arch/*.c) \
    $(filter-out libclosurex/arch/%,$(call sources,libclosurex afl-plugin/runtime,%.c)))

# The user's CFLAGS do not apply: this code runs while libc's own state is being put back.
CPU_FLAGS.x86_64 := -fcf-protection=none
CPU_FLAGS.aarch64 := -mbranch-protection=none -mno-outline-atomics
RUNTIME_FLAGS := -O2 -g -fPIC -fvisibility=hidden -ffreestanding -fno-stack-protector \
    $(CPU_FLAGS.$(CPU)) -fno-addrsig -U_FORTIFY_SOURCE
$(RUNTIME_OBJECTS): PART_FLAGS = $(RUNTIME_FLAGS)
# These stand in for other functions, so backtraces and thread cancellation pass through them.
$(call objects,$(call sources,libclosurex/emulate/seed,%.c) libclosurex/intercept/stand-ins.c \
    afl-plugin/runtime/afl/driver.c): \
    RUNTIME_FLAGS += -fasynchronous-unwind-tables

# Hidden symbols become local, so that none can clash with the program's. Our few variables get
# sections of their own, so that they neither shift the program's globals nor lie among them.
$(BUILD)/lib/closurex/runtime.o: $(filter-out $(STATIC_ONLY),$(RUNTIME_OBJECTS))
	$(call say,LD )
	$(Q)$(LD) -r $^ -o $@
	$(Q)$(OBJCOPY) --localize-hidden --rename-section .bss=.closurex.bss \
	    --rename-section .data=.closurex.data $@

$(BUILD)/lib/closurex/static.o: $(STATIC_ONLY)
	$(call say,CP )
	$(Q)cp $< $@

all: $(RUNTIME)
