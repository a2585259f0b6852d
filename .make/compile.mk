# Flags and rules that all parts share. A part adds its own flags through PART_FLAGS.

VERSION := 0.2.0

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra $(if $(filter 1,$(WERROR)),-Werror)
C_BASE := -std=gnu11 -D_GNU_SOURCE -I. -Iafl-plugin/include -DCLOSUREX_VERSION='"$(VERSION)"'
COMMON = $(WARNINGS) -ffile-prefix-map="$(CURDIR)"=. -MMD -MP

# $(call sources,FOLDERS,PATTERNS) lists the matching files in those folders and below.
sources = $(sort $(foreach entry,$(wildcard $(addsuffix /*,$1)), \
    $(filter $2,$(entry)) $(call sources,$(entry),$2)))
objects = $(patsubst %,$(BUILD)/obj/%.o,$1)

# $(call record,TEXT) is a recipe that touches its target only when TEXT has changed.
record = @mkdir -p $(@D); echo '$1' | cmp -s - $@ || echo '$1' >$@
say = @mkdir -p $(@D); $(if $(V),,echo '  $1 $@')
Q := $(if $(V),,@)

# Everything is rebuilt when AFL++ moves to another LLVM.
SETTINGS := $(BUILD)/obj/settings
$(SETTINGS): need-compiler
	$(call record,$(VERSION) $(LLVM_MAJOR) $(CC))

PART_FLAGS = $(CPPFLAGS) $(CFLAGS)

$(BUILD)/obj/%.c.o: %.c $(SETTINGS)
	$(call say,CC )
	$(Q)$(CC) $(C_BASE) $(COMMON) $(PART_FLAGS) -c $< -o $@

$(BUILD)/obj/%.S.o: %.S $(SETTINGS)
	$(call say,AS )
	$(Q)$(CC) -I. $(COMMON) -g -Wa,--noexecstack -c $< -o $@

-include $(call sources,$(BUILD)/obj,%.d)
