# shellcheck shell=bash
# xmllint from libxml2: one-time set-up, thread-local state.
debian_source libxml2
configure --disable-shared --disable-maintainer-mode --disable-dependency-tracking \
    --without-{python,http,ftp,zlib,lzma,icu,modules}
make xmllint
target xmllint '--nonet @@'
# Later releases keep all their examples in one folder.
[[ ! -d doc/examples ]] || cp doc/examples/test[123].xml example
seeds example/{test[123],gjobs}.xml
