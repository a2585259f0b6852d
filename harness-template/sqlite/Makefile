# Builds SQLite with its harness. SQLITE is a folder that holds the amalgamation; from Debian:
#   apt-get source sqlite3 && cd sqlite3-*/ && ./configure && make sqlite3.c
# That needs a deb-src line for apt, and tclsh. Then here, in a few minutes:
#   make SQLITE=FOLDER
CC = closurex-cc
CFLAGS = -O2 -g
SQLITE = .
# One thread needs no mutexes. Without lookaside, ASan sees each allocation.
OPTIONS = -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_DEFAULT_LOOKASIDE=0,0 \
    -DSQLITE_PRINTF_PRECISION_LIMIT=1000

fuzz-only-sqlite: harness.c sqlite3.o
	$(CC) $(CPPFLAGS) $(CFLAGS) -I"$(SQLITE)" $^ $(LDLIBS) -lm -o $@

sqlite3.o: $(SQLITE)/sqlite3.c
	$(CC) $(CPPFLAGS) $(CFLAGS) $(OPTIONS) -c $< -o $@

$(SQLITE)/sqlite3.c:
	$(error $@ is missing: run make SQLITE=FOLDER; this Makefile's first lines say how to get one)
