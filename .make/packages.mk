# The Debian packages that each target needs, and the rules that install the missing ones.
# Plain `make` never comes here. A name with LLVM in it stands for the one of AFL++'s own LLVM.

PACKAGES.build := binutils g++ libc6-dev libdw-dev libelf-dev libjansson-dev libmd-dev \
    libiberty-dev libpcap-dev clang-LLVM llvm-LLVM-dev
PACKAGES.demo := $(PACKAGES.build) python3
PACKAGES.deb := $(PACKAGES.build) dpkg-dev
PACKAGES.bench := $(PACKAGES.demo) libclang-rt-LLVM-dev bubblewrap gnuplot-nox iproute2
PACKAGES.test := $(PACKAGES.build) \
    libclang-rt-LLVM-dev lld-LLVM llvm-LLVM llvm-LLVM-tools \
    $(if $(shell command -v ld.gold),,binutils-gold) \
    python3-pytest python3-pytest-xdist \
    autoconf automake ccache cmake dpkg-dev gdb git groff-base libtool meson ninja-build \
    libjemalloc2 libseccomp-dev libsqlite3-dev musl-dev \
    libglib2.0-dev $(if $(shell command -v rustc),,rustc) \
    bubblewrap gnuplot-nox strace
PACKAGES.test-systems := $(PACKAGES.test) debootstrap iproute2 munge openssl procps slurm-wlm \
    binutils-aarch64-linux-gnu gcc-aarch64-linux-gnu bc bison flex qemu-system-arm \
    libc6-dev-riscv64-cross python3-seccomp xz-utils \
    kmod qemu-system-x86 $(if $(wildcard /boot/vmlinuz-*),,linux-image-amd64)
PACKAGES.unstable := $(PACKAGES.build) libclang-rt-LLVM-dev llvm-LLVM python3-pytest \
    python3-pytest-xdist libseccomp-dev bubblewrap procps strace
PACKAGES.builder := $(PACKAGES.build) libseccomp-dev cmake zip
PACKAGES.lint := $(PACKAGES.build) clang-format-LLVM clang-tidy-LLVM flake8 mypy shellcheck \
    libsqlite3-dev

installed = $(shell dpkg-query -W -f '$${db:Status-Status}:$${Package}\n' $1 2>/dev/null | \
    sed -n 's/^installed://p')
lacking = $(sort $(if $1,$(filter-out $(call installed,$1),$1)))

# An LLVM that is not Debian's brings its own tools.
llvm_is_debians := $(filter /usr/lib/llvm-$(LLVM_MAJOR)/bin,$(LLVM_BIN))
for_llvm = $(foreach name,$1,$(if $(findstring LLVM,$(name)), \
    $(if $(llvm_is_debians),$(subst LLVM,$(LLVM_MAJOR),$(name))),$(name)))

SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
APT = $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300

define apt_recipe
@echo 'Installing Debian packages$(if $(SUDO), with sudo): $1'
@command -v $(or $(SUDO),apt-get) >/dev/null || \
    { echo 'There is no sudo. As root, run: apt-get install $1' >&2; exit 1; }
@$(APT) update || echo 'apt-get update failed; trying the package lists that are here.'
@$(APT) install --no-install-recommends $1 >/dev/null
endef
apt_install = $(if $1,$(apt_recipe),@:)

SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: packages-afl
ifeq ($(shell command -v apt-get),)
packages-%:
	@echo 'Without apt-get, install the equivalents of: afl++ $(PACKAGES.$*)'
else
# AFL++ comes first and make starts afresh, because AFL++ decides which LLVM the rest is for.
packages-%: packages-afl
	@$(MAKE) --no-print-directory other-packages-$*

packages-afl:
	$(call apt_install,$(if $(AFL_COMPILER),,afl++))

other-packages-%:
	$(call apt_install,$(call lacking,$(call for_llvm,$(PACKAGES.$*))))
endif
