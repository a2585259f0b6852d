# shellcheck shell=bash disable=SC2154 # top is set by build.
# The scaling table's program, with no mark of where its start-up ends.
"$CC" -O2 -c "$top/test/bench/programs/workload.c"
"$CC" -o workload workload.o
target workload '1 @@'
echo small >small
seeds small
