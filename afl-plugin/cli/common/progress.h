// A progress line on standard error: redrawn on a terminal, else printed every ten seconds.
#ifndef CLOSUREX_CLI_PROGRESS_H
#define CLOSUREX_CLI_PROGRESS_H

#include <stddef.h>
#include <stdint.h>

// Shows `what: done/total`. Cheap enough to call for every item.
void progress_show(const char *what, size_t done, size_t total);
// Wipes the line. Call it before printing anything else; notice() and fail() do.
void progress_clear(void);

// The monotonic clock.
int64_t now_ms(void);

#endif
