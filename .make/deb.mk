# `make deb` makes a Debian package in $(DEB_FOLDER), for the release and the AFL++ it is built on.

.PHONY: deb deb-file

DEB_FOLDER ?= $(BUILD)
DEB_WORK = $(DEB_FOLDER)/deb
DEB_ROOT = $(DEB_WORK)/debian/closurex
DEB_MAINTAINER ?= $(or $(DEBFULLNAME),ClosureX) <$(or $(DEBEMAIL),root@localhost)>

# The plugin fits one LLVM, and another release of Debian's AFL++ may use another. An AFL++ built
# from source is no package, so nothing can depend on it.
comma := ,
afl_package = $(shell dpkg-query -S "$(realpath $(AFL_COMPILER))" >/dev/null 2>&1 && \
    dpkg-query -W -f '$${source:Upstream-Version}' afl++)
afl_depends = $(if $1,afl++ (>= $1)$(comma) afl++ (<< $1+)$(comma))

define DEB_CONTROL
Source: closurex
Section: devel
Priority: optional
Maintainer: $(DEB_MAINTAINER)

Package: closurex
Architecture: any
Depends: $(call afl_depends,$(afl_package)) clang-$(LLVM_MAJOR), $${shlibs:Depends}
Recommends: bubblewrap, libclang-rt-$(LLVM_MAJOR)-dev, lld-$(LLVM_MAJOR), llvm-$(LLVM_MAJOR)
Description: fork server results at persistent speed for AFL++
 Programs built with closurex-cc run under an unchanged afl-fuzz without a fork
 for each run, and every run starts from clean state.
endef

define DEB_CHANGELOG
closurex ($(VERSION)) unstable; urgency=medium

  * Built for LLVM $(LLVM_MAJOR).

 -- $(DEB_MAINTAINER)  $(shell git log -1 --format=%cD 2>/dev/null || date -R)
endef

deb: packages-deb
	@$(MAKE) $(SUBMAKE_FLAGS) deb-file

deb-file: private export CONTROL = $(DEB_CONTROL)
deb-file: private export CHANGELOG = $(DEB_CHANGELOG)
deb-file: all
	$(Q)rm -rf $(DEB_WORK)
	$(Q)install -d $(DEB_ROOT)/DEBIAN
	$(call install_into,$(DEB_ROOT)/usr)
	$(Q)printf '%s\n' "$$CONTROL" >$(DEB_WORK)/debian/control
	$(Q)printf '%s\n' "$$CHANGELOG" >$(DEB_WORK)/debian/changelog
	$(Q)cd $(DEB_ROOT)/usr/share && mv doc/closurex/LICENSE doc/closurex/copyright && \
	    rm man/man1/closurex-c++.1 && gzip -9n man/man1/*.1 && \
	    ln -s closurex-cc.1.gz man/man1/closurex-c++.1.gz
	$(Q)cd $(DEB_WORK) && dpkg-shlibdeps --warnings=0 \
	    $(addprefix debian/closurex/usr/,$(PROGRAMS) $(filter %.so,$(DATA)))
	$(Q)cd $(DEB_WORK) && dpkg-gencontrol -Pdebian/closurex
	$(Q)dpkg-deb --root-owner-group --build $(DEB_ROOT) $(DEB_FOLDER)
	$(Q)rm -rf $(DEB_WORK)
