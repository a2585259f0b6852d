# shellcheck shell=bash
# jq: compiles its built-in functions for tens of milliseconds before it reads.
needs autoconf automake libtool bison flex
debian_source jq
[[ -x configure ]] || autoreconf -fi
configure --disable-{shared,docs,maintainer-mode,valgrind,dependency-tracking} --without-oniguruma
make src/builtin.inc src/version.h
make jq
target jq '. @@'
echo '{"a":[1,2.5e3,null,true],"b":{"c":"x\u00e4\n"}}' >a.json
echo '[[],{},"",-0] 7' >b.json
seeds ?.json
