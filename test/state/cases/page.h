// The size of a page, as a constant. support/build.py gives it if it is not the usual one.
#ifndef PAGE_H
#define PAGE_H

#ifndef PAGE_BYTES
#define PAGE_BYTES 4096
#endif

enum { PAGE = PAGE_BYTES };

#endif
