# Builds ClosureX into $(BUILD). The targets and settings are described in docs/building.md.

BUILD ?= build

.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: all clean

all:

include .make/toolchain.mk
include .make/compile.mk
include libclosurex/build.mk
include afl-plugin/build.mk
include test/build.mk

clean:
	rm -rf $(BUILD)
