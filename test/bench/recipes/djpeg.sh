# shellcheck shell=bash
# djpeg from libjpeg-turbo: standard input, large blocks, long runs.
debian_source libjpeg-turbo
cmake_build djpeg-static -D{ENABLE_SHARED,WITH_SIMD,WITH_TURBOJPEG,WITH_JAVA}=OFF
# With no file name, djpeg reads stdin and writes stdout.
target _build/djpeg-static ''
seeds testimages/{testorig,testimgint,testimgari}.jpg
