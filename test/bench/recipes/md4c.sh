# shellcheck shell=bash
# md2html from md4c: option flags in static variables.
# Upstream tarball only: some mirrors lack this package's debian.tar.xz.
debian_source --upstream md4c
cmake_build md2html
target _build/md2html/md2html '--github @@'
# Later releases have moved the samples.
[[ -d test/fuzz-input ]] || cp -r test/fuzzers/seed-corpus test/fuzz-input
seeds test/fuzz-input/* LICENSE.md
