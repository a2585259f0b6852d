// The fuzzer's side of AFL++'s fork server protocol: a server's life, and one run.
#include "afl-plugin/cli/verify/server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/verify/handshake.h"
#include "afl-plugin/cli/verify/opens.h"
#include "afl-plugin/cli/verify/processes.h"

enum { HANG_UP_MS = 10000, WARM_UP_MS = 60000 };

// The segment goes away with its last user.
static uint8_t *share_memory(size_t size, int *id) {
  *id = shmget(IPC_PRIVATE, size, IPC_CREAT | 0600);
  void *address = *id < 0 ? NULL : shmat(*id, NULL, 0);
  int error = errno;
  if (*id >= 0) shmctl(*id, IPC_RMID, NULL);
  if (!address || (intptr_t)address == -1)
    fail("cannot get %zu bytes of System V shared memory: %s. See 'ipcs -l' for the limits.", size,
         strerror(error));
  return address;
}

static _Noreturn void fail_to_deliver(const struct target *target) {
  fail("cannot write the input to %s: %s. Check -f and -e, and the room in that folder.",
       target->input_path, strerror(errno));
}

static int open_standard_input(const struct target *target) {
  unlink(target->input_path);
  if (!target->reads_stdin) return -1;
  int fd = open(target->input_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (fd < 0) fail_to_deliver(target);
  return fd;
}

static void spawn(struct server *server, struct channels *channels) {
  int ends[2] = {-1, -1};
  if (server->target->is_heard && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    fail("cannot make a socket: %s", strerror(errno));
  channels->opens = ends[1];
  server->pid = target_spawn(server->target, server->side, channels);
  adopt_server(server->pid);
  if (ends[0] < 0) return;
  close(ends[1]);
  server->opens = opens_receive(ends[0]);
  close(ends[0]);
  if (server->opens < 0)
    fail("cannot learn which files the target writes, because no seccomp listener can be "
         "installed here. Give --ignore files to compare the rest.");
}

static void launch(struct server *server, struct target *target, enum side side) {
  int control[2];
  int status[2];
  if (pipe2(control, O_CLOEXEC) != 0 || pipe2(status, O_CLOEXEC) != 0)
    fail("cannot make a pipe: %s", strerror(errno));
  *server = (struct server){.target = target,
                            .side = side,
                            .control = control[1],
                            .status = status[0],
                            .opens = -1,
                            .input = open_standard_input(target),
                            .map_size = target->map_capacity};
  struct channels channels = {.control = control[0], .status = status[1], .input = server->input};
  server->map = share_memory(target->map_capacity, &channels.map_id);
  server->testcase = share_memory(sizeof(uint32_t) + INPUT_LIMIT, &channels.testcase_id);
  for (int stream = 0; stream < STREAMS; stream++)
    channels.output[stream] =
        capture_open(&server->output[stream], stream == STDERR, target->prelude[stream]);
  spawn(server, &channels);
  close(channels.control);
  close(channels.status);
  for (int stream = 0; stream < STREAMS; stream++) close(channels.output[stream]);
}

void server_start(struct server *server, struct target *target, enum side side) {
  launch(server, target, side);
  while (!shake_hands(server)) {
    if (target->map_capacity >= 1 << 29) server_fail(server, "wants a coverage map over 512 MiB");
    server_stop(server);
    target->map_capacity *= 2;
    launch(server, target, side);
  }
  for (int stream = 0; stream < STREAMS; stream++) capture_read(&server->output[stream]);
  watch_collect(&target->watch); // what start-up wrote is no run's
}

static void deliver(struct server *server, struct bytes input) {
  const char *path = server->target->input_path;
  int fd = server->input;
  if (server->shared_input) {
    uint32_t size = (uint32_t)input.size;
    memcpy(mempcpy(server->testcase, &size, sizeof size), input.data, size);
  } else if (fd < 0) {
    unlink(path);
    if (!write_file(path, input.data, input.size)) fail_to_deliver(server->target);
  } else if (lseek(fd, 0, SEEK_SET) != 0 || !write_all(fd, input.data, input.size) ||
             ftruncate(fd, (off_t)input.size) != 0 || lseek(fd, 0, SEEK_SET) != 0) {
    fail_to_deliver(server->target);
  }
}

static void kill_run(struct server *server, pid_t pid) {
  if (!kill_descendant(server->pid, pid))
    server_fail(server, format("reported the pid %d, which is not one of its processes", pid));
  server->killed_last = true;
}

static int run_once(struct server *server, struct bytes input, int limit_ms, bool keeps_child) {
  deliver(server, input);
  memset(server->map, 0, server->map_size);
  server_send(server, server->killed_last);
  server->killed_last = false;
  pid_t pid = (pid_t)server_receive(server, "a pid");
  bool timed_out = !server_await(server, limit_ms);
  if (timed_out) kill_run(server, pid);
  int status = (int)server_receive(server, "a wait status");
  server->child_waits = WIFSTOPPED(status) && !timed_out && keeps_child;
  if (WIFSTOPPED(status) && server->side != IN_PLACE && !keeps_child) kill_run(server, pid);
  if (timed_out) return TIMED_OUT;
  if (WIFSTOPPED(status)) return 0;
  return WIFSIGNALED(status) ? WTERMSIG(status) : status & 0xff00;
}

// What the warm-up prints counts as part of the prelude.
int server_run(struct server *server, const char *name, struct bytes input, int limit_ms) {
  const struct target *target = server->target;
  bool is_cold = server->side != IN_PLACE && !server->child_waits;
  for (int stream = 0; stream < STREAMS; stream++) capture_reset(&server->output[stream]);
  server->input_name = "a warm-up input";
  for (size_t i = 0; is_cold && i < target->warm_ups; i++) {
    run_once(server, target->warm_up[i], WARM_UP_MS, true);
    if (!server->child_waits)
      server_fail(server, "did not go on to its next iteration (CLOSUREX_WARM_UP=none compares "
                          "with no warm-up)");
  }
  server->input_name = name;
  return run_once(server, input, limit_ms, server->keeps_child);
}

void server_hang_up(struct server *server) {
  close(server->control);
  server->control = -1;
  server_await(server, HANG_UP_MS);
}

void server_stop(struct server *server) {
  end_server(server->pid);
  if (server->control >= 0) close(server->control);
  if (server->input >= 0) close(server->input);
  if (server->opens >= 0) close(server->opens);
  close(server->status);
  for (int stream = 0; stream < STREAMS; stream++) capture_close(&server->output[stream]);
  shmdt(server->map);
  shmdt(server->testcase);
}
