/* The mechanisms that catch a call and bring it to the router. */
#ifndef LIBCLOSUREX_INTERCEPT_INTERCEPT_H
#define LIBCLOSUREX_INTERCEPT_INTERCEPT_H

#include "libclosurex/base/libraries.h"
#include "libclosurex/core/state.h"

/* ---- filter.c ---- */

/* Installs it for this process and all its descendants. Returns the listener or -errno.
 * It reports what the kinds ask for; or `only` these effects, and `with_exit` the end of a process.
 */
long cx_filter_install(uint32_t only, bool with_exit);
/* Has the kernel switch straight between the caller and whoever answers. */
void cx_filter_wake_at_once(int listener);
void cx_filter_reply(int listener, uint64_t id, struct cx_verdict verdict);

/* ---- hooks.c ---- */

void cx_hooks_install(void);

/* ---- asan-globals.c ---- */

void cx_asan_globals_hook(void);

/* ---- sites.c ---- */

void cx_sites_hook(const struct cx_library *libc);

/* ---- dispatch.c ---- */

/* The loan must be prepared, and is begun by the caller. These return 0 or -errno. */
long cx_dispatch_prepare(void);
/* In the origin's child: the same, or else with the origin as its tracer. */
long cx_dispatch_prepare_start_up(void);
void cx_dispatch_begin(const struct cx_policy *policy);

/* ---- tracer.c ---- */

/* The si_code of its SIGSYS. Another process can only send one below zero. */
enum { CX_FROM_TRACER = -100 };

/* Has the origin trap the calling thread's calls. Returns 0 or -errno. */
long cx_tracer_invite(void);

#endif
