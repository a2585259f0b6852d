# The project, with its library built by libtool.
bin_PROGRAMS = program
program_SOURCES = main.c
program_LDADD = libcount.la
lib_LTLIBRARIES = libcount.la
libcount_la_SOURCES = count.c
