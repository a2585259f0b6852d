# shellcheck shell=bash
# xz: starts worker threads, and exits while they live.
needs xz-utils
debian_source --upstream xz-utils
configure --disable-{shared,nls,doc,scripts,xzdec,lzmadec,lzmainfo,dependency-tracking}
make -C src/liblzma
make -C src/xz
target src/xz/xz '-T2 -dc @@'
head -c 3000 COPYING.GPLv2 | xz -0 -T2 --block-size=1000 >blocks.xz
seeds blocks.xz tests/files/good-1-{check-crc32,lzma2-1}.xz
