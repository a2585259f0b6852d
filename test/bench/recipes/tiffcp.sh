# shellcheck shell=bash
# tiffcp from libtiff: writes an output file in every run.
needs zlib1g-dev
debian_source tiff
cmake_build tiffcp -D{jpeg,old-jpeg,jbig,lerc,lzma,zstd,webp,libdeflate,cxx}=OFF \
    -Dtiff-{tests,docs,contrib}=OFF
# Magma's command line.
target _build/tools/tiffcp '-M @@ out.tif'
mapfile -t images < <(find test/images -name '*.tiff' -size -8k | sort)
seeds "${images[@]:0:8}"
