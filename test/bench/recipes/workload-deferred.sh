# shellcheck shell=bash disable=SC2154 # top is set by build.
# The scaling table's program with __AFL_INIT(), so that the fork server skips its start-up too.
"$CC" -O2 -DDEFERRED -c "$top/test/bench/programs/workload.c"
"$CC" -o workload workload.o
target workload '1 @@'
echo small >small
seeds small
