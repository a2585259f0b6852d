/* How the end of a run reaches the control loop.
 *
 * As a rule libc's _exit() is hooked, and every way out leads there. Where a program has replaced
 * that function, exit handlers and the Exit pass's hooks do the job. What misses all of these ends
 * the process, which is slower and just as right. */
#include <stdio.h>
#include <stdlib.h>

#include "afl-plugin/runtime/server/limits.h"
#include "afl-plugin/runtime/server/server.h"

/* Another libc lacks these, and must still link. */
#pragma weak fcloseall
#pragma weak on_exit

extern char _DYNAMIC[] __attribute__((weak, visibility("hidden")));
extern void __sanitizer_set_report_fd(void *fd) __attribute__((weak));

static int quick_status = -1;

/* Registered first, so they run last. */
static void after_exit_handlers(int status, void *unused) {
  (void)unused;
  if (!cx_in_run()) return;
  fcloseall();
  cx_exit(status);
}

static void after_quick_exit_handlers(void) {
  if (quick_status >= 0) cx_exit(quick_status);
}

void exit_prepare(void) {
  if (cx_hook_exit()) return;
  at_quick_exit(after_quick_exit_handlers);
  /* A static program's destructors, and a sanitizer's last checks, would still be to come. */
  if (_DYNAMIC && on_exit && fcloseall && !__sanitizer_set_report_fd)
    on_exit(after_exit_handlers, NULL);
}

/* When these two return, the pass calls the real function. */
__attribute__((visibility("default"))) void __closurex_exit(int status) {
  limits_check_peak();
  if (server()) cx_exit(status);
}

__attribute__((visibility("default"))) void __closurex_quick_exit(int status) {
  limits_check_peak();
  quick_status = status & 0xff;
}
