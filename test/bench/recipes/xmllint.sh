# shellcheck shell=bash
# xmllint from libxml2: one-time set-up, thread-local state.
debian_source libxml2
configure --disable-shared --disable-maintainer-mode --disable-dependency-tracking \
    --without-{python,http,ftp,zlib,lzma,icu,modules}
make xmllint
target xmllint '--nonet @@'
seeds doc/examples/{test1,test2,test3}.xml example/gjobs.xml
