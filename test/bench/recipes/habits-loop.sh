# shellcheck shell=bash disable=SC2154 # top is set by build.
# The habits table's harnesses for __AFL_LOOP.
"$CC" -O2 -c "$top/test/bench/programs/habits-loop.c"
"$CC" -pthread -o harness habits-loop.o
target harness ''
echo 'a seed that is long enough to pass' >text
seeds text
