// What glibc 2.31 lacks. The build puts this before every file of the command.
#ifndef CLOSUREX_CLI_OLDER_LIBC_H
#define CLOSUREX_CLI_OLDER_LIBC_H

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 32)
static inline const char *sigabbrev_np(int signal) {
  static const char *const names[] = {
      NULL,   "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
      "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
      "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  return (size_t)signal < sizeof names / sizeof *names ? names[signal] : NULL;
}
#endif

#if !__GLIBC_PREREQ(2, 34)
// Like glibc's, it ends the process rather than leave a descriptor open.
static inline void closefrom(int first) {
  DIR *folder = opendir("/proc/self/fd");
  if (!folder) abort();
  for (const struct dirent *entry; (entry = readdir(folder));) {
    char *end = NULL;
    long fd = strtol(entry->d_name, &end, 10);
    if (!*end && fd >= first && fd != dirfd(folder)) close((int)fd);
  }
  closedir(folder);
}
#endif

#endif
