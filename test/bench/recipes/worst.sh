# shellcheck shell=bash disable=SC2154 # top is set by build.
# The program of most worst cases, and the library that it loads.
"$CC" -O2 -shared -fPIC -Wl,-soname,libplugin.so -o libplugin.so "$top/test/bench/programs/plugin.c"
"$CC" -O2 -c "$top/test/bench/programs/worst.c"
"$CC" -pthread -o worst worst.o -ldl
target worst ''
echo nothing >nothing
seeds nothing
