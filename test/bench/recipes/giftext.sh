# shellcheck shell=bash
# giftext from giflib: a very short run, so overhead shows.
debian_source giflib
make CC="$CC" OFLAGS="$CFLAGS" libgif.a libutil.a giftext.o
# Debian's Makefile would link the shared library.
"$CC" -o giftext giftext.o libutil.a libgif.a -lm
target giftext '-c @@'
seeds pic/{gifgrid,porsche,treescap,treescap-interlaced,x-trans}.gif
