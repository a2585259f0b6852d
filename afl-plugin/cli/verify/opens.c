// Hearing of each file that a server's processes are about to write, through a seccomp filter.
#include "afl-plugin/cli/verify/opens.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"

#ifndef SYS_openat2
#define SYS_openat2 437 // Linux 5.6, and so not in the headers of Ubuntu 20.04
#endif

enum { NONE = -1 };

// The places of a call's arguments. One without flags is taken to write.
static const struct naming_call {
  int number, folder, path, flags;
} calls[] = {
    {SYS_openat, 0, 1, 2},       {SYS_openat2, 0, 1, NONE},     {SYS_renameat2, 2, 3, NONE},
    {SYS_linkat, 2, 3, NONE},    {SYS_truncate, NONE, 0, NONE},
#ifdef SYS_renameat
    {SYS_renameat, 2, 3, NONE},
#endif
#ifdef SYS_open
    {SYS_open, NONE, 0, 1},      {SYS_creat, NONE, 0, NONE},    {SYS_link, NONE, 1, NONE},
    {SYS_rename, NONE, 1, NONE},
#endif
};

// Every call goes on unchanged, so one of another architecture that has such a number does no harm.
static int install_filter(void) {
  enum { COUNT = COUNT_OF(calls) };
  struct sock_filter code[COUNT + 3] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      [COUNT + 1] = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF)};
  for (int i = 0; i < COUNT; i++)
    code[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i].number, COUNT - i, 0);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                      &(struct sock_fprog){COUNT_OF(code), code});
}

// Sends `fd`, or with -1 receives one. Returns the descriptor, or -1.
static int pass_descriptor(int socket, int fd) {
  union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof fd)];
  } control = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
  struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof control};
  memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
  if ((fd < 0 ? recvmsg(socket, &message, MSG_CMSG_CLOEXEC) : sendmsg(socket, &message, 0)) != 1)
    return -1;
  memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
  return fd;
}

bool opens_start(int parent) {
  int listener = install_filter();
  return listener >= 0 && pass_descriptor(parent, listener) >= 0;
}

int opens_receive(int child) { return pass_descriptor(child, -1); }

static bool read_name(unsigned pid, __u64 address, char name[PATH_MAX]) {
  char *memory = format("/proc/%u/mem", pid);
  int fd = open(memory, O_RDONLY | O_CLOEXEC);
  free(memory);
  if (fd < 0) return false;
  ssize_t size = pread(fd, name, PATH_MAX, (off_t)address);
  close(fd);
  return size > 0 && memchr(name, '\0', (size_t)size);
}

// These are no files, and some would lead us to our own descriptors.
static bool is_kernels(const char *path) {
  return starts_with(path, "/proc/") || starts_with(path, "/sys/") ||
         (starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/"));
}

// The file need not exist yet.
static char *real_path(char *path) {
  char *real = realpath(path, NULL);
  if (real) return real;
  char *slash = strrchr(path, '/');
  *slash = '\0';
  char *folder = realpath(path, NULL);
  real = folder ? join_path(folder, slash + 1) : NULL;
  free(folder);
  return real;
}

static char *path_to_write(const struct seccomp_notif *request) {
  const struct naming_call *call = calls;
  while (call->number != request->data.nr) call++;
  const __u64 *arguments = request->data.args;
  char name[PATH_MAX];
  if (call->flags != NONE && !(arguments[call->flags] & (O_ACCMODE | O_CREAT))) return NULL;
  if (!read_name(request->pid, arguments[call->path], name) || is_kernels(name)) return NULL;
  int folder = call->folder == NONE ? AT_FDCWD : (int)arguments[call->folder];
  char *as_named = name[0] == '/'       ? format("/proc/%u/root%s", request->pid, name)
                   : folder == AT_FDCWD ? format("/proc/%u/cwd/%s", request->pid, name)
                                        : format("/proc/%u/fd/%d/%s", request->pid, folder, name);
  char *path = real_path(as_named);
  free(as_named);
  return path;
}

void opens_serve(int listener, void (*heard)(void *context, const char *path), void *context) {
  struct seccomp_notif request = {0};
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) return; // the caller was killed
  char *path = path_to_write(&request);
  if (path && !is_kernels(path)) heard(context, path);
  free(path);
  ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
        &(struct seccomp_notif_resp){.id = request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}
