// This program as the first process of a virtual machine. A failure ends the machine, and its
// message reaches the host through the console.
#include "afl-plugin/cli/triage/vm/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/vm/channel.h"
#include "afl-plugin/cli/triage/vm/machine.h"
#include "afl-plugin/cli/triage/vm/ramdisk.h"
#include "afl-plugin/cli/triage/vm/root.h"

enum { PORT_PATIENCE_MS = 30000, PAUSE_US = 10000, SENDFILE_BYTES = 1 << 30 };

static void load_modules(void) {
  struct strings paths = {0};
  list_folder(RAMDISK_MODULES, &paths);
  for (size_t i = 0; i < paths.count; i++) {
    int fd = open(paths.items[i], O_RDONLY | O_CLOEXEC);
    if (syscall(SYS_finit_module, fd, "", 0) != 0 && errno != EEXIST)
      fail("cannot load the module %s: %s", file_name(paths.items[i]), strerror(errno));
    close(fd);
  }
  strings_free(&paths);
}

// The port appears, and then connects, a moment after its driver is loaded.
static int open_port(void) {
  for (int64_t deadline = now_ms() + PORT_PATIENCE_MS; now_ms() < deadline; usleep(PAUSE_US)) {
    glob_t found;
    if (glob("/dev/vport*p1", 0, NULL, &found) != 0) continue;
    int fd = open(found.gl_pathv[0], O_RDWR | O_NONBLOCK | O_CLOEXEC);
    globfree(&found);
    if (fd < 0) continue;
    if (read(fd, &(char){0}, 1) < 0 && errno == EAGAIN) return fd;
    close(fd);
  }
  fail("the kernel has found no virtio serial port");
}

static void enter_own_namespaces(void) {
  static const char name[] = "closurex";
  struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
  int fd = -1;
  if (unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) != 0 ||
      sethostname(name, strlen(name)) != 0 || (fd = socket(AF_INET, SOCK_DGRAM, 0)) < 0 ||
      ioctl(fd, SIOCSIFFLAGS, &loopback) != 0)
    fail("cannot make the job's namespaces: %s", strerror(errno));
  close(fd);
}

static void pour(int from, int to) {
  while (sendfile(to, from, NULL, SENDFILE_BYTES) > 0) {
  }
}

static void put_input(int input, const char *path) {
  unlink(path);
  copy_file("/dev/null", path);
  int fd = open(path, O_WRONLY | O_CLOEXEC);
  pour(input, fd);
  if (lseek(fd, 0, SEEK_END) != lseek(input, 0, SEEK_END))
    fail("the virtual machine has no room for the input; raise --vm-memory");
  close(fd);
}

static int exit_status_of(pid_t pid) {
  int status = 0;
  if (pid < 0) fail("cannot start a process: %s", strerror(errno));
  while (wait(&status) != pid) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int do_job(const struct vm_job *job, const struct vm_files *files, int (*work)(char **)) {
  for (int fd = 0; fd < VM_STREAMS; fd++) dup2(files->streams[fd], fd);
  enter_own_namespaces();
  enter_fresh_root(job);
  if (job->input_path) put_input(files->input, job->input_path);
  pid_t pid = fork();
  if (pid == 0) {
    closefrom(VM_STREAMS);
    mount_processes();
    clearenv();
    for (size_t i = 0; i < job->environment.count; i++) putenv(job->environment.items[i]);
    exit(work(job->words.items));
  }
  int status = exit_status_of(pid);
  if (job->answer_path && is_file(job->answer_path))
    pour(open(job->answer_path, O_RDONLY), files->answer);
  return status;
}

static bool serve_one(const struct channel *channel, int (*work)(char **)) {
  int request = memory_file();
  struct vm_files files = {
      {memory_file(), memory_file(), memory_file()}, memory_file(), memory_file()};
  if (!receive_file(channel, request, SIZE_MAX) ||
      !receive_file(channel, files.streams[STDIN_FILENO], SIZE_MAX) ||
      !receive_file(channel, files.input, SIZE_MAX))
    return false;
  pid_t pid = fork();
  if (pid == 0) {
    struct vm_job job = vm_job_from_json(json_loadfd(request, 0, NULL));
    if (job.lifeline) files.streams[STDIN_FILENO] = channel->fd;
    _exit(do_job(&job, &files, work));
  }
  unsigned char status = (unsigned char)exit_status_of(pid);
  bool sent = send_bytes(channel, &status, 1) &&
              send_file(channel, files.streams[STDOUT_FILENO], VM_MOST_OUTPUT) &&
              send_file(channel, files.streams[STDERR_FILENO], VM_MOST_ERRORS) &&
              send_file(channel, files.answer, VM_MOST_ANSWER);
  closefrom(channel->fd + 1);
  return sent;
}

void serve_as_guest(int (*work)(char **words)) {
  if (getpid() != 1 || !is_file(RAMDISK_LOADER))
    fail(GUEST_ARGUMENT " is only for the inside of a virtual machine; use --vm");
  mount_kernel_folders();
  load_modules();
  mount_shares();
  struct channel channel = {open_port(), NO_DEADLINE};
  for (bool heard = send_bytes(&channel, "", 0); heard;) heard = serve_one(&channel, work);
  fail("the connection to the host broke; the machine may lack memory (--vm-memory)");
}
