// Why a run needed a new process and what to do about it, and system calls, in a user's words.
#include "afl-plugin/cli/status/causes.h"

#include <stdbool.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"

static const struct {
  const char *causes; // separated by spaces
  struct advice advice;
} table[] = {
    {"crash",
     {"the run crashed", "fix the crashes that are hit most; 'closurex triage' groups them"}},
    {"killed",
     {"the run was killed, by afl-fuzz's timeout or for lack of memory",
      "raise afl-fuzz's -t, or bound the work that one input can cause"}},
    {"exit",
     {"the process, or a thread older than the snapshot, ended in a way that cannot be undone",
      "leave through exit() or _exit(), not by a raw system call, and keep a pool's threads "
      "alive"}},
    {"thread-alive",
     {"a thread did not stop when the run ended",
      "join it before leaving, or do not block signal 33 by a raw system call"}},
    {"child-alive",
     {"a child process was still running when the run ended",
      "wait for children, and keep a daemon in the foreground"}},
    {"dirty-pages",
     {"the run changed so much memory that a new process is cheaper than copying it back",
      "shrink buffers that each run fills or clears, or fill them before __AFL_INIT()"}},
    {"idle-pages",
     {"earlier runs left many pages to copy that later runs do not change",
      "nothing, if it is rare; else limit the input's size with afl-fuzz's -G"}},
    {"cpu-limit",
     {"the process was close to its limit on CPU time", "raise or remove 'ulimit -t'"}},
    {"untracked-write",
     {"memory may have changed where the runtime cannot see it",
      "avoid swapping, and processes that share the program's memory"}},
    {"interrupted",
     {"a signal arrived while a system call was being recorded",
      "switch off profiling timers and other frequent signals in the fuzzing build"}},
    {"descriptors",
     {"a descriptor from before the snapshot could not be put back",
      "open it in each run, after the snapshot, or leave it as it is"}},
    {"files",
     {"the run's own process could not roll its files back",
      "leave the journal's folder, and the process's limits, as they are"}},
    {"pid-in-file",
     {"the run learnt its pid and left a file behind, whose name the next run could meet",
      "remove temporary files before leaving, or name them without the pid"}},
    {"stopped",
     {"the run stopped itself or its parent with a signal",
      "leave SIGSTOP and SIGTSTP out of the fuzzing build; for a persistent loop, use __AFL_LOOP"}},
    {"memory-limit",
     {"the run came so close to its limit on memory that it was given ours too",
      "raise afl-fuzz's -m, or the program's own limit"}},
    {"execve execveat",
     {"the run replaced itself with another program",
      "fuzz that program directly, or start it in a child and wait for it"}},
    {"setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid setgroups capset",
     {"the run changed its user, groups or capabilities",
      "drop privileges before __AFL_INIT(), or not at all in the fuzzing build"}},
    {"chroot pivot_root unshare setns seccomp landlock_restrict_self",
     {"the run confined itself, which cannot be undone",
      "switch off the program's sandbox in the fuzzing build"}},
    {"setsid setpgid",
     {"the run left its session or process group", "use the program's option not to detach"}},
    {"mprotect pkey_mprotect mmap munmap mremap madvise",
     {"the run changed a mapping from before the snapshot in a way that cannot be undone",
      "make that change before __AFL_INIT(), or make the mapping itself in each run"}},
};

static const char *const purposes[][2] = {
    {"open openat openat2 creat", "opening a file"},
    {"read readv pread64 write writev pwrite64 lseek", "reading or writing"},
    {"stat lstat fstat newfstatat statx access faccessat faccessat2 readlink", "looking at a file"},
    {"unlink unlinkat rename renameat renameat2 mkdir mkdirat rmdir", "changing a folder"},
    {"close close_range dup dup2 dup3 fcntl ioctl", "handling a descriptor"},
    {"mmap munmap mremap brk madvise", "getting or freeing memory"},
    {"mprotect pkey_mprotect", "changing the protection of memory"},
    {"clone clone3 fork vfork", "starting a thread or a child"},
    {"execve execveat", "starting another program"},
    {"getrusage times clock_gettime", "reading the CPU time"},
    {"alarm setitimer", "setting a timer"},
    {"rt_sigaction rt_sigprocmask sigaltstack", "setting up signals"},
    {"chdir fchdir", "changing the working folder"},
    {"setrlimit prlimit64", "setting a limit"},
    {"socket socketpair connect bind listen accept accept4", "using a socket"},
};

static bool has_word(const char *words, const char *word) {
  while (*words) {
    size_t length = strcspn(words, " ");
    if (length == strlen(word) && memcmp(words, word, length) == 0) return true;
    words += length + strspn(words + length, " ");
  }
  return false;
}

struct advice advice_for(const char *cause) {
  for (size_t i = 0; i < COUNT_OF(table); i++)
    if (has_word(table[i].causes, cause)) return table[i].advice;
  return (struct advice){"the run made this system call, whose effect cannot be undone",
                         "make the call before __AFL_INIT(), or leave it out of the fuzzing build"};
}

const char *purpose_of(const char *call) {
  for (size_t i = 0; i < COUNT_OF(purposes); i++)
    if (has_word(purposes[i][0], call)) return purposes[i][1];
  return "";
}
