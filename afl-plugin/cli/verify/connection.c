// Words to and from a live fork server, and giving up on one.
#include "afl-plugin/cli/verify/connection.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/verify/opens.h"
#include "afl-plugin/cli/verify/processes.h"
#include "afl-plugin/cli/verify/result.h"

enum { LEAST_PATIENCE_MS = 60000, SHOWN_ERROR_BYTES = 1500 };

void server_fail(struct server *server, const char *problem) {
  int status = end_server(server->pid);
  struct capture *errors = &server->output[STDERR];
  capture_read(errors);
  struct bytes said = errors->head;
  while (said.size && said.data[said.size - 1] == '\n') said.size--;
  size_t shown = said.size < SHOWN_ERROR_BYTES ? said.size : SHOWN_ERROR_BYTES;
  bool by_itself = !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL;
  char *ending = by_itself ? format(" (%s)", describe_outcome(status)) : "";
  char *context = server->input_name
                      ? format(" while running %s", server->input_name)
                      : ". Is it built with closurex-cc or afl-clang-fast, and does it run alone?";
  fail("%s%s %s%s%s%s%.*s", target_binary(server->target, server->side)->path,
       server->side == FORKED ? " with CLOSUREX_MODE=fork" : "", problem, ending, context,
       shown ? "\nIts standard error ends:\n" : "", (int)shown, said.data + said.size - shown);
}

bool server_await(struct server *server, int64_t limit_ms) {
  enum { STATUS = STREAMS, OPENS };
  int64_t deadline = now_ms() + limit_ms;
  for (;;) {
    struct pollfd watched[] = {[STDOUT] = {server->output[STDOUT].fd, POLLIN, 0},
                               [STDERR] = {server->output[STDERR].fd, POLLIN, 0},
                               [STATUS] = {server->status, POLLIN, 0},
                               [OPENS] = {server->opens, POLLIN, 0}};
    int64_t left = deadline - now_ms();
    poll_or_quit(watched, COUNT_OF(watched), left > 0 ? left : 0);
    if (watched[STATUS].revents) return true;
    if (left <= 0) return false;
    if (watched[OPENS].revents & POLLIN)
      opens_serve(server->opens, watch_add, &server->target->watch);
    for (int stream = 0; stream < STREAMS; stream++)
      if (watched[stream].revents) capture_read(&server->output[stream]);
  }
}

void server_receive_bytes(struct server *server, void *data, size_t size, const char *what) {
  int64_t patience = 10 * (int64_t)server->target->timeout_ms;
  if (patience < LEAST_PATIENCE_MS) patience = LEAST_PATIENCE_MS;
  for (size_t done = 0; done < size;) {
    if (!server_await(server, patience))
      server_fail(server, format("did not send %s within %d s", what, (int)(patience / 1000)));
    ssize_t got = read(server->status, (char *)data + done, size - done);
    if (got <= 0) server_fail(server, format("ended before sending %s", what));
    done += (size_t)got;
  }
}

uint32_t server_receive(struct server *server, const char *what) {
  uint32_t word = 0;
  server_receive_bytes(server, &word, sizeof word, what);
  return word;
}

void server_send(struct server *server, uint32_t word) {
  if (!write_all(server->control, &word, sizeof word))
    server_fail(server, "stopped taking requests");
}
