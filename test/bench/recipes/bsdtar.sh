# shellcheck shell=bash
# bsdtar from libarchive: locale loading, signal handlers, three precompiled libraries.
needs zlib1g-dev libbz2-dev liblzma-dev zip
debian_source libarchive
configure --disable-{shared,maintainer-mode,dependency-tracking,acl,xattr,bsdcat,bsdcpio} \
    --enable-bsdtar=static --without-{libb2,lz4,zstd,lzo2,openssl,nettle,xml2,expat}
make bsdtar
target bsdtar '-xOf @@'
files=(COPYING build/version)
tar -b1 -cf a.tar "${files[@]}"
gzip -nk a.tar && bzip2 -k a.tar && xz -0k a.tar
zip -qX a.zip "${files[@]}"
ar rcD a.ar "${files[@]}"
seeds a.{tar,tar.gz,tar.bz2,tar.xz,zip,ar}
