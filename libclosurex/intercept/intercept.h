/* The mechanisms that catch a call and bring it to the router. */
#ifndef LIBCLOSUREX_INTERCEPT_INTERCEPT_H
#define LIBCLOSUREX_INTERCEPT_INTERCEPT_H

#include "libclosurex/base/libraries.h"
#include "libclosurex/core/state.h"

/* ---- filter.c ---- */

/* Installs it for this process and all its descendants. Returns the listener or -errno. */
long cx_filter_install(void);

/* ---- hooks.c ---- */

void cx_hooks_install(void);

/* ---- sites.c ---- */

void cx_sites_hook(const struct cx_library *libc);

/* ---- dispatch.c ---- */

/* The loan must be prepared, and is begun by the caller. Returns 0 or -errno. */
long cx_dispatch_prepare(void);
void cx_dispatch_begin(const struct cx_policy *policy);

#endif
