# Builds ClosureX into $(BUILD). The targets and settings are described in docs/building.md.
#
#   make                       build; installs nothing
#   make demo, test, test-systems, lint, bench, deb    each first installs the packages that it lacks
#   make install, uninstall    under $(DESTDIR)$(PREFIX)

BUILD ?= build
PREFIX ?= /usr/local

.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: all clean

all:

include .make/toolchain.mk
include .make/compile.mk
include .make/packages.mk
include libclosurex/build.mk
include llvm-passes/build.mk
include afl-plugin/build.mk
include test/build.mk
include .make/lint.mk
include .make/install.mk
include .make/deb.mk

clean:
	rm -rf $(BUILD)
