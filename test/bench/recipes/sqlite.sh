# shellcheck shell=bash disable=SC2154 # top and out are set by build.
# The SQLite template, one statement a message, with seeds of 100 statements.
reuse sqlite-library
cp "$top/afl-plugin/include/closurex.h" .
"$CC" -O2 -I. -c "$top/harness-template/sqlite/harness.c"
"$CC" -o fuzz-only-sqlite harness.o sqlite3.o -lm
target fuzz-only-sqlite ''
python3 "$top/test/bench/sql_seeds.py" "$out/seeds"
