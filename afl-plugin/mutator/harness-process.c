/* See harness-process.h. */
#include "afl-plugin/mutator/harness-process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_SECONDS = 60, MUTATION_SECONDS = 1 };

char *path_in_campaign(const char *name) {
  const char *folder = getenv("__AFL_OUT_DIR");
  char *path = NULL;
  return asprintf(&path, "%s/%s", folder ? folder : "/dev/null", name) < 0 ? NULL : path;
}

/* The value of the first record of this key that comes after `previous`, a value or NULL. */
static char *next_note(const struct buffer *notes, const char *key, const char *previous) {
  char *record = previous ? (char *)previous + strlen(previous) + 1 : (char *)notes->bytes;
  size_t length = strlen(key);
  for (; record < (char *)notes->bytes + notes->size; record = strchr(record, '\0') + 1)
    if (strncmp(record, key, length) == 0 && record[length] == '=') return record + length + 1;
  return NULL;
}

bool process_find(struct harness_process *process) {
  char *path = path_in_campaign("closurex_replay");
  int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  uint8_t part[4096];
  for (ssize_t size = 0; fd >= 0 && (size = read(fd, part, sizeof part)) > 0;)
    buffer_append(&process->notes, (struct span){part, (size_t)size});
  buffer_append(&process->notes, (struct span){(const uint8_t *)"", 1});
  if (fd >= 0) close(fd);
  free(path);
  return next_note(&process->notes, MUTATOR_RECORD, NULL);
}

/* The target's own, but with no fuzzer's memory to attach. */
static void set_environment(const struct buffer *notes) {
  static const char *const unwanted[] = {
      "__AFL_SHM_ID",         "__AFL_SHM_FUZZ_ID",     "__AFL_CMPLOG_SHM_ID", "AFL_CHILD_SYNC_SHM",
      "AFL_EARLY_FORKSERVER", "AFL_DRIVER_DONT_DEFER", "__AFL_OUT_DIR"};
  for (char *entry = NULL; (entry = next_note(notes, "env", entry));) putenv(entry);
  for (size_t i = 0; i < sizeof unwanted / sizeof *unwanted; i++) unsetenv(unwanted[i]);
  setenv("__AFL_DEFER_FORKSRV", "1", 1);
  setenv(MUTATOR_VARIABLE, "1", 1);
}

static _Noreturn void become_harness(const struct buffer *notes, int socket) {
  char **arguments = calloc(notes->size, sizeof *arguments);
  const char *folder = next_note(notes, "cwd", NULL), *target = next_note(notes, "target", NULL);
  int null = open("/dev/null", O_RDWR);
  if (!arguments || !folder || !target || dup2(socket, MUTATOR_FD) < 0 || chdir(folder) != 0)
    _exit(127);
  for (size_t i = 0; (arguments[i] = next_note(notes, "arg", i ? arguments[i - 1] : NULL));) i++;
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) dup2(null, fd);
  for (int fd = STDERR_FILENO + 1; fd < MUTATOR_FD; fd++) close(fd);
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  set_environment(notes);
  execv(target, arguments);
  _exit(127);
}

static void set_patience(int socket, int seconds) {
  struct timeval limit = {.tv_sec = seconds};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

bool process_start(struct harness_process *process) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return false;
  pid_t pid = fork();
  if (pid == 0) become_harness(&process->notes, ends[1]);
  close(ends[1]);
  if (pid < 0) {
    close(ends[0]);
    return false;
  }
  process->pid = pid;
  process->socket = ends[0];
  char first = 0;
  set_patience(process->socket, START_SECONDS);
  bool has_spoken = recv(process->socket, &first, 1, MSG_PEEK) == 1;
  set_patience(process->socket, MUTATION_SECONDS);
  return has_spoken;
}

int process_stop(struct harness_process *process) {
  int status = 0;
  if (!process->pid) return status;
  kill(-process->pid, SIGKILL);
  kill(process->pid, SIGKILL); /* it may have no group yet */
  while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR) continue;
  close(process->socket);
  process->pid = 0;
  return status;
}

bool process_send(const struct harness_process *process, struct mutator_message message,
                  struct span first, struct span second) {
  message.size = (uint32_t)first.size;
  message.other_size = (uint32_t)second.size;
  struct iovec parts[] = {{&message, sizeof message},
                          {(void *)first.bytes, first.size},
                          {(void *)second.bytes, second.size}};
  struct msghdr all = {.msg_iov = parts, .msg_iovlen = sizeof parts / sizeof *parts};
  for (size_t left = sizeof message + first.size + second.size; left;) {
    ssize_t count = sendmsg(process->socket, &all, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    for (struct iovec *part = parts; count > 0; part++) {
      size_t done = (size_t)count < part->iov_len ? (size_t)count : part->iov_len;
      *part = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
      count -= (ssize_t)done;
      left -= done;
    }
  }
  return true;
}

static bool receive_all(int socket, void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = recv(socket, (char *)bytes + done, size - done, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

bool process_receive(const struct harness_process *process, struct mutator_message *message,
                     struct buffer *bytes) {
  if (!receive_all(process->socket, message, sizeof *message) || message->size > MUTATOR_CAPACITY)
    return false;
  bytes->bytes = make_room(bytes->bytes, &bytes->room, message->size + 1, 1);
  bytes->size = message->size;
  return receive_all(process->socket, bytes->bytes, bytes->size);
}
