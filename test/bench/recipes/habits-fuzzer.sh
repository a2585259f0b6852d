# shellcheck shell=bash disable=SC2154 # top is set by build.
# The habits table's libFuzzer harnesses.
"$CC" -O2 -c "$top/test/bench/programs/habits-fuzzer.c"
"$CC" -fsanitize=fuzzer -pthread -o harness habits-fuzzer.o
target harness ''
echo 'a seed that is long enough to pass' >text
seeds text
