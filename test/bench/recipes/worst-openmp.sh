# shellcheck shell=bash disable=SC2154 # top is set by build.
# The worst cases that need OpenMP's library, which would slow the others' forks.
version=$(clang_version)
needs "libomp-${version%%.*}-dev"
"$CC" -O2 -fopenmp -c "$top/test/bench/programs/openmp.c"
"$CC" -fopenmp -o openmp openmp.o
target openmp ''
echo sum >sum
seeds sum
