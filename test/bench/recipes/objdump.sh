# shellcheck shell=bash
# objdump from binutils: a large coverage map, locales, and a look at its own limits.
needs zlib1g-dev gcc bison flex
debian_source --upstream binutils
mkdir _build
cd _build || return
# -O1, because this is the longest build of all.
CFLAGS=-O1 ../configure --with-system-zlib --without-{zstd,debuginfod,msgpack} \
    --disable-{shared,nls,werror,gdb,gas,ld,gold,gprof,gprofng,libctf,sim,plugins,dependency-tracking}
make MAKEINFO=true configure-binutils all-{bfd,opcodes,libiberty,libsframe}
make MAKEINFO=true -C binutils objdump
target binutils/objdump '-d @@'
echo 'int g=1; extern int h(int); int f(int x){return h(x)+g;}' >a.c
gcc -O1 -c a.c -o a.o
gcc -O1 -g -fdebug-prefix-map="$PWD"=. -c a.c -o g.o
seeds a.o g.o
