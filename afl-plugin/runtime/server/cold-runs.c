/* Each queue entry gets one run with no warm-up: code that needs a set-up which it does not make
 * crashes only then. afl-fuzz can save no input but its latest, so we save such a crash for it. */
#include <dirent.h>
#include <sys/wait.h>

#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/warm-up.h"

enum { PATH_SIZE = 1400 };

/* Finds the entry, named id:NUMBER..., with the lowest number from *next on, and moves past it. */
static long open_entry(uint64_t *next) {
  char path[PATH_SIZE], name[sizeof((struct dirent64 *)0)->d_name] = "";
  _Alignas(struct dirent64) char entries[8192];
  uint64_t lowest = UINT64_MAX;
  cx_format(path, "%s/queue", server()->settings.fuzzer.out_folder);
  long folder = cx_open(path, O_RDONLY | O_DIRECTORY);
  if (folder < 0) return folder;
  for (long size = 0; (size = cx_sys(getdents64, folder, entries, sizeof entries)) > 0;) {
    for (long at = 0; at < size;) {
      const struct dirent64 *entry = (const void *)(entries + at);
      const char *digits = cx_after(entry->d_name, "id:");
      uint64_t number = digits ? cx_parse(&digits, 10) : UINT64_MAX;
      at += entry->d_reclen;
      if (number < *next || number >= lowest) continue;
      lowest = number;
      cx_format(name, "%s", entry->d_name);
    }
  }
  cx_sys(close, folder);
  if (!name[0]) return -ENOENT;
  *next = lowest + 1;
  cx_append(path, sizeof path, "/%s", name);
  return cx_open(path, O_RDONLY | O_NONBLOCK);
}

bool cold_take_entry(struct sample *entry) {
  return feed_read_file(open_entry(&warm_up()->next_entry), entry);
}

void cold_save_crash(const struct sample *entry, int wait_status) {
  const struct settings *settings = &server()->settings;
  char path[PATH_SIZE];
  cx_format(path, "%s/crashes/id:cold,sig:%d,src:%lu", settings->fuzzer.out_folder,
            WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0, warm_up()->next_entry - 1);
  long fd = cx_open(path, O_WRONLY | O_CREAT | O_EXCL);
  if (fd == -EEXIST) return;
  bool is_saved = feed_write_file(fd, bytes_of(entry));
  if (!warm_up()->cold_crashes++ || !is_saved)
    log_message(settings,
                "queue entry %lu crashes as a process's first input, though not after the warm-up "
                "inputs. It %s %s. afl-fuzz does not count such crashes; closurex status does.",
                warm_up()->next_entry - 1, is_saved ? "is saved as" : "could not be saved as",
                path);
}
