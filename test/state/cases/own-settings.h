// Things that belong to one process, and that its forks do not get. $VARIANT chooses one.
#ifndef OWN_SETTINGS_H
#define OWN_SETTINGS_H

#include "case.h"

static timer_t own_timer;
static int own_file, has_timer;

static void make_own_setting(void) {
  sigset_t set;
  word = getenv("VARIANT");
  own_file = open("/proc/self/exe", O_RDONLY);
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  if (is("alarm")) alarm(1000);
  if (is("timer")) has_timer = timer_create(CLOCK_MONOTONIC, NULL, &own_timer) == 0;
  if (is("lock")) fcntl(own_file, F_SETLK, &(struct flock){F_RDLCK});
  if (is("memory-lock")) mlock(filled_pages(1, 1), PAGE);
  if (is("pending")) sigprocmask(SIG_BLOCK, &set, NULL), raise(SIGUSR1);
  if (is("death-signal")) prctl(PR_SET_PDEATHSIG, SIGHUP);
  if (is("reaper")) prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (is("owner")) fcntl(own_file, F_SETOWN, getpid());
  word = input;
}

// The kernel lists there only the locks that this process holds.
static int holds_lock(void) {
  char path[32], text[512] = "";
  sprintf(path, "/proc/self/fdinfo/%d", own_file);
  MUST(read(open(path, O_RDONLY), text, sizeof text - 1) > 0);
  return strstr(text, "POSIX") != NULL;
}

static void show_own_settings(void) {
  sigset_t pending;
  int death_signal = 0, is_reaper = 0;
  sigpending(&pending);
  prctl(PR_GET_PDEATHSIG, &death_signal);
  prctl(PR_GET_CHILD_SUBREAPER, &is_reaper);
  SHOW(alarm(0) > 0);
  SHOW(has_timer && timer_gettime(own_timer, &(struct itimerspec){0}) == 0);
  SHOW(holds_lock());
  SHOW(process_status("VmLck:"));
  SHOW(sigismember(&pending, SIGUSR1));
  SHOW(death_signal == SIGHUP);
  SHOW(is_reaper);
  SHOW(fcntl(own_file, F_GETOWN) == getpid());
}

#endif
