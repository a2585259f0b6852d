/* See listeners.h. */
#include "afl-plugin/runtime/server/listeners.h"
#include "afl-plugin/runtime/server/daemon.h"
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/server.h"

enum { PATIENCE_MICROS = 400000, MOST_SOCKETS = 64, MOST_FIELDS = 10 };

struct search {
  pid_t process;
  ino_t sockets[MOST_SOCKETS];
  size_t count;
  const char *table;
  char found[128];
};

static void note_socket(int fd, void *context) {
  struct search *search = context;
  char path[48];
  struct stat file = {0};
  cx_format(path, "/proc/%d/fd/%d", search->process, fd);
  if (cx_stat(path, &file) == 0 && S_ISSOCK(file.st_mode) && search->count < MOST_SOCKETS)
    search->sockets[search->count++] = file.st_ino;
}

/* A row of /proc/net/tcp, udp or unix. */
static void look_at_row(const char *line, void *context) {
  struct search *search = context;
  const char *fields[MOST_FIELDS];
  for (size_t i = 0; i < MOST_FIELDS; i++) {
    while (*line == ' ') line++;
    for (fields[i] = line; *line && *line != ' ';) line++;
  }
  bool is_unix = cx_equal(search->table, "unix"), is_own = false;
  const char *port = cx_find(fields[1], ":"), *waiting = is_unix                 ? "00010000"
                                                         : *search->table == 't' ? "0A"
                                                                                 : "07";
  ino_t inode = cx_parse(&fields[is_unix ? 6 : 9], 10);
  for (size_t i = 0; i < search->count; i++) is_own |= search->sockets[i] == inode;
  if (!is_own || search->found[0] || !cx_after(fields[3], waiting)) return;
  if (is_unix) {
    cx_format(search->found, "unix:%s", fields[7]);
  } else if (port) {
    char digits[5] = "";
    for (size_t i = 0; i < sizeof digits - 1; i++) digits[i] = (char)(port[i + 1] | ' ');
    cx_format(search->found, "%s:%lu", *search->table == 't' ? "tcp" : "udp",
              cx_parse(&(const char *){digits}, 16));
  }
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the processes are. */
static void look_at_process(struct search *search, pid_t process) {
  static const char tables[][5] = {"tcp", "tcp6", "udp", "udp6", "unix"};
  char path[64], text[256];
  search->process = process;
  search->count = 0;
  cx_format(path, "/proc/%d/stat", process);
  bool is_waiting = cx_read_file(path, text, sizeof text) > 0 && cx_find(text, ") S ");
  cx_format(path, "/proc/%d/fd", process);
  if (is_waiting) cx_each_fd(path, note_socket, search);
  for (size_t i = 0; i < CX_COUNT(tables) && search->count; i++) {
    cx_format(path, "/proc/%d/net/%s", process, search->table = tables[i]);
    cx_each_line(path, look_at_row, search);
  }
  cx_format(path, "/proc/%d/task/%d/children", process, process);
  cx_read_file(path, text, sizeof text);
  const char *at = text;
  for (pid_t child = 0; !search->found[0] && (child = (pid_t)cx_parse(&at, 10));)
    look_at_process(search, child);
}

/* A harness, or a mutator, may be the client itself. */
void listeners_look(pid_t child) {
  struct server *self = server();
  const struct fuzzer *fuzzer = &self->settings.fuzzer;
  if (self->has_named_listener ||
      self->tally->in_place + self->tally->replaced + self->tally->forked ||
      cx_micros() - plan()->child_start < PATIENCE_MICROS || daemon_is_wanted() ||
      fuzzer->is_deferred || fuzzer->is_persistent || fuzzer_has_foreign_mutator())
    return;
  struct search search = {0};
  look_at_process(&search, child);
  self->has_named_listener = search.found[0];
  if (search.found[0])
    log_message(&self->settings,
                "the program is waiting, and listens on %s. To send it each input there, set "
                "CLOSUREX_CONNECT=%s",
                search.found, search.found);
}
