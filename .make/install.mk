# `make install` copies the build tree, which is relocatable, and adds the documentation.

.PHONY: install uninstall

PROGRAMS := bin/closurex bin/closurex-cc $(LOADER)
DATA := include/closurex.h lib/libclosurex-mutator.so lib/closurex/passes.so \
    lib/closurex/include/closurex.h lib/closurex/exports.list $(RUNTIME:$(BUILD)/%=%)
MAN_PAGES := $(notdir $(wildcard docs/man/*.1))
DOCUMENTS = LICENSE $(wildcard README.md docs/*.md docs/*.svg docs/cluster/*) $(patsubst ./%,%,$(shell \
    git ls-files harness-template 2>/dev/null | grep . || find harness-template -type f))

# $(call copy,MODE,FROM,TO,FILES)
copy = for file in $4; do install -D -m $1 "$2/$$file" "$3/$$file" || exit; done

# $(call install_into,FOLDER) is a recipe.
define install_into
@echo 'Installing into $1'
$(Q)$(call copy,755,$(BUILD),$1,$(PROGRAMS))
$(Q)$(call copy,644,$(BUILD),$1,$(DATA))
$(Q)$(call copy,644,docs/man,$1/share/man/man1,$(MAN_PAGES))
$(Q)$(call copy,644,.,$1/share/doc/closurex,$(DOCUMENTS))
$(Q)ln -sf closurex-cc "$1/bin/closurex-c++"
$(Q)ln -sf closurex-cc.1 "$1/share/man/man1/closurex-c++.1"
endef

# The shell does not expand a tilde in quotes.
ROOT = $(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX))

install: all
	$(call install_into,$(ROOT))

uninstall:
	$(Q)for file in $(PROGRAMS) bin/closurex-c++ $(DATA) \
	    $(addprefix share/man/man1/,$(MAN_PAGES) closurex-c++.1); do \
	    rm -f "$(ROOT)/$$file" || exit; done
	$(Q)rm -rf "$(ROOT)/lib/closurex" "$(ROOT)/share/doc/closurex"
