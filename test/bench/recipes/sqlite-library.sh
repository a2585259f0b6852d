# shellcheck shell=bash
# SQLite's object file alone, so that a change to its harness does not compile it again.
needs gcc tcl
debian_source sqlite3
CC=gcc CFLAGS=-O0 ./configure --disable-tcl
make sqlite3.c
# The options are those of harness-template/sqlite/Makefile.
"$CC" -O2 -DSQLITE_{THREADSAFE=0,OMIT_LOAD_EXTENSION,PRINTF_PRECISION_LIMIT=1000} \
    -DSQLITE_DEFAULT_LOOKASIDE=0,0 -c sqlite3.c
