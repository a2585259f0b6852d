// A throw-away virtual machine, from the host's side.
#include "afl-plugin/cli/triage/vm/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/run/sandbox.h"
#include "afl-plugin/cli/triage/vm/ramdisk.h"

enum { KVM_BOOT_MS = 60000, EMULATED_BOOT_MS = 300000, CONSOLE_BYTES = 64 << 10 };

static _Noreturn void become_emulator(const struct vm_host *host, const struct vm_plan *plan,
                                      int port, int console) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setsid();
  dup2(console, STDERR_FILENO);
  int wanted[EMULATOR_FDS] = {
      open("/dev/null", O_RDONLY), console, console, port, open(host->kernel.image, O_RDONLY),
      make_ramdisk(&host->kernel)};
  // First out of the way, because one may be where another must go.
  for (int fd = 0; fd < EMULATOR_FDS; fd++) wanted[fd] = fcntl(wanted[fd], F_DUPFD, EMULATOR_FDS);
  for (int fd = 0; fd < EMULATOR_FDS; fd++) dup2(wanted[fd], fd);
  closefrom(EMULATOR_FDS);
  struct strings command = emulator_command(host, plan);
  execvpe(command.items[0], command.items, (char *[]){NULL});
  fail("cannot execute %s: %s", command.items[0], strerror(errno));
}

// The console is a pipe that is read only at the end, so a guest cannot fill a disk through it.
struct vm start_vm(const struct vm_host *host, const struct vm_plan *plan) {
  int port[2];
  int console[2];
  pid_t pid = -1;
  fflush(NULL);
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, port) != 0 ||
      pipe2(console, O_CLOEXEC) != 0 || (pid = fork()) < 0)
    fail("cannot start a virtual machine: %s", strerror(errno));
  if (pid == 0) become_emulator(host, plan, port[1], console[1]);
  close(port[1]);
  close(console[1]);
  int64_t deadline = now_ms() + (host->kvm ? KVM_BOOT_MS : EMULATED_BOOT_MS);
  return (struct vm){pid, {port[0], deadline}, console[0]};
}

bool await_boot(struct vm *vm) { return receive_file(&vm->channel, NO_FILE, 0); }

static _Noreturn void fail_to_boot(const struct vm_host *host, const char *reason) {
  if (!host->options.bare && strstr(reason, "bwrap"))
    fail("the sandbox around QEMU cannot start, so nothing was run: %s\n"
         "%s With --no-sandbox beside --vm, QEMU runs without it.",
         reason, explain_refusal(reason));
  fail("the virtual machine did not boot, so nothing was run: %s\n"
       "Its kernel, %s, needs virtio, 9p and overlayfs; see --vm-kernel and --vm-memory.",
       reason, host->kernel.image);
}

struct vm boot_vm(struct vm_host *host, const struct vm_plan *plan) {
  for (;; host->kvm = false) {
    struct vm vm = start_vm(host, plan);
    errno = 0;
    if (await_boot(&vm)) return vm;
    bool interrupted = errno == EINTR;
    char *reason = end_vm(&vm);
    if (!interrupted && (!host->kvm || strstr(reason, "bwrap"))) fail_to_boot(host, reason);
    if (!interrupted)
      notice("the virtual machine did not boot with KVM, so it is emulated: %s", reason);
    free(reason);
    if (interrupted) return vm;
  }
}

bool send_job(struct vm *vm, const struct vm_job *job, const struct vm_files *files) {
  json_t *json = vm_job_to_json(job);
  char *text = json_dumps(json, JSON_COMPACT);
  if (!text) fail_out_of_memory();
  bool sent = send_bytes(&vm->channel, text, strlen(text)) &&
              send_file(&vm->channel, files->streams[STDIN_FILENO], SIZE_MAX) &&
              send_file(&vm->channel, files->input, SIZE_MAX);
  free(text);
  json_decref(json);
  return sent;
}

bool receive_outcome(struct vm *vm, const struct vm_files *files, int *exit_status) {
  unsigned char status = 0;
  int first = memory_file();
  bool received = receive_file(&vm->channel, first, 1) && read(first, &status, 1) == 1 &&
                  receive_file(&vm->channel, files->streams[STDOUT_FILENO], VM_MOST_OUTPUT) &&
                  receive_file(&vm->channel, files->streams[STDERR_FILENO], VM_MOST_ERRORS) &&
                  receive_file(&vm->channel, files->answer, VM_MOST_ANSWER);
  close(first);
  *exit_status = status;
  return received;
}

// The first complaint is the cause: a panic follows a failure of ours, and a dump follows that.
static char *first_complaint(char *console, bool late) {
  static const char *const signs[] = {"closurex: ", "bwrap: ", "qemu-system", "Kernel panic"};
  for (char *rest = console; rest;) {
    const char *line = strsep(&rest, "\r\n");
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
      const char *sign = strstr(line, signs[i]);
      if (sign && !strstr(line, "warning:"))
        return format("%.300s", sign + (i == 0 ? strlen(signs[0]) : 0));
    }
  }
  return copy_string(late ? "it did not answer in time" : "it ended without a word");
}

char *end_vm(struct vm *vm) {
  bool late = now_ms() > vm->channel.deadline;
  kill(vm->pid, SIGKILL);
  kill(-vm->pid, SIGKILL); // a sandbox that is still being made would outlive bubblewrap
  TEMP_FAILURE_RETRY(waitpid(vm->pid, NULL, 0));
  // Under bubblewrap, QEMU is gone only when the pipe closes.
  char *console = allocate(CONSOLE_BYTES + 1, 1);
  size_t size = 0;
  char block[4096];
  for (ssize_t got = 0; (got = TEMP_FAILURE_RETRY(read(vm->console, block, sizeof block))) > 0;)
    for (ssize_t i = 0; i < got && size < CONSOLE_BYTES; i++) console[size++] = block[i] ?: ' ';
  close(vm->console);
  close(vm->channel.fd);
  vm->pid = 0;
  char *complaint = first_complaint(console, late);
  free(console);
  return complaint;
}
