/* Finds the program's channels, and has each kind write down its state. */
#include <sys/wait.h>

#include "libclosurex/channels/channel.h"
#include "libclosurex/fds.h"

struct cx_channel *cx_channel_add(int fd, enum cx_channel_kind kind) {
  struct cx_channels *all = cx_state()->channels;
  if (!all->scratch) all->scratch = cx_allocate(CX_LONGEST_CHUNK, false);
  struct cx_channel *channel = cx_allocate(sizeof *channel, false);
  if (!channel || !all->scratch) {
    cx_channels_complain("out of memory, so some descriptors are shared between runs; raise -m");
    return NULL;
  }
  struct stat file = {0};
  cx_sys(fstat, fd, &file);
  *channel = (struct cx_channel){.kind = kind, .fd = fd, .inode = file.st_ino};
  channel->status_flags = (int)cx_sys(fcntl, fd, F_GETFL);
  channel->closes_on_exec = cx_sys(fcntl, fd, F_GETFD) & FD_CLOEXEC;
  channel->events = cx_poll_one(fd, POLLIN | POLLRDHUP, 0);
  *all->end = channel;
  all->end = &channel->next;
  return channel;
}

long cx_channel_info(struct cx_channel *channel, void (*visit)(const char *, void *)) {
  char path[40];
  cx_format(path, "/proc/self/fdinfo/%d", channel->fd);
  return cx_each_line(path, visit, channel);
}

static void note_outsider(int fd, void *context) {
  struct cx_channels *all = context;
  struct stat file = {0};
  struct cx_outsider *outsider = cx_allocate(sizeof *outsider, false);
  if (!outsider || cx_sys(fstat, fd, &file) < 0) return;
  *outsider = (struct cx_outsider){all->outsiders, fd, file.st_dev, file.st_ino};
  all->outsiders = outsider;
}

void cx_channels_note_outsiders(void) {
  struct cx_complaints *complaints = cx_allocate(sizeof *complaints, true);
  struct cx_channels *all = complaints ? CX_CREATE(channels) : NULL;
  if (!all) return;
  all->complaints = complaints;
  cx_each_fd("/proc/self/fd", note_outsider, all);
}

/* Eventfds and the like have no type and all share one inode, so only the number tells. */
static bool is_outsider(int fd, const struct stat *file) {
  bool has_own_inode = S_ISFIFO(file->st_mode) || S_ISSOCK(file->st_mode);
  for (const struct cx_outsider *at = cx_state()->channels->outsiders; at; at = at->next)
    if (at->device == file->st_dev && at->inode == file->st_ino && (has_own_inode || at->fd == fd))
      return true;
  return false;
}

/* Dups share their status flags. kcmp would say it directly, but containers forbid it. */
static bool is_copy_of(const struct cx_channel *copy, const struct cx_channel *original) {
  if (copy->inode != original->inode || copy->status_flags != original->status_flags) return false;
  cx_sys(fcntl, original->fd, F_SETFL, original->status_flags ^ O_NONBLOCK);
  bool followed = cx_sys(fcntl, copy->fd, F_GETFL) != copy->status_flags;
  cx_sys(fcntl, original->fd, F_SETFL, original->status_flags);
  return followed;
}

static void find_original(struct cx_channel *channel) {
  CX_EACH_CHANNEL(earlier) {
    if (earlier == channel) return;
    if (earlier->kind != channel->kind || !is_copy_of(channel, earlier)) continue;
    channel->kind = CX_COPY;
    channel->peer = earlier;
    return;
  }
}

static enum cx_channel_kind kind_of(int fd) {
  static const struct {
    const char *link;
    enum cx_channel_kind kind;
  } kinds[] = {{"pipe:", CX_UNSORTED_PIPE},
               {"socket:", CX_UNSORTED_SOCKET},
               {"anon_inode:[eventfd]", CX_EVENTFD},
               {"anon_inode:[timerfd]", CX_TIMERFD},
               {"anon_inode:[signalfd]", CX_SIGNALFD},
               {"anon_inode:[eventpoll]", CX_EPOLL}};
  char path[40], link[40] = "";
  cx_format(path, "/proc/self/fd/%d", fd);
  cx_sys(readlinkat, AT_FDCWD, path, link, sizeof link - 1);
  for (size_t i = 0; i < CX_COUNT(kinds); i++)
    if (cx_after(link, kinds[i].link)) return kinds[i].kind;
  return CX_LEFT_ALONE;
}

static void consider(int fd, void *context) {
  (void)context;
  struct stat file = {0};
  if (cx_fds_is_hidden(fd) || cx_sys(fstat, fd, &file) < 0 || is_outsider(fd, &file)) return;
  enum cx_channel_kind kind = kind_of(fd);
  bool is_file = file.st_mode & S_IFMT && !S_ISFIFO(file.st_mode);
  if (kind == CX_LEFT_ALONE && is_file) return;
  struct cx_channel *channel = cx_channel_add(fd, kind);
  if (channel && kind == CX_LEFT_ALONE)
    cx_channel_complain(channel, "is of a kind that cannot be put back");
  else if (channel)
    find_original(channel);
}

/* A thread or a child from before the snapshot may be at the other end of any channel. */
static bool has_company(void) {
  enum { LINKS_WITH_ONE_THREAD = 3 };
  struct stat threads = {0};
  siginfo_t child;
  cx_sys(newfstatat, AT_FDCWD, "/proc/self/task", &threads, 0);
  child.si_pid = 0;
  long result = cx_sys(waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL, NULL);
  return threads.st_nlink > LINKS_WITH_ONE_THREAD || (result == 0 && !child.si_pid);
}

static void describe_all(struct cx_channels *all) {
  all->first = NULL;
  all->end = &all->first;
  cx_each_fd("/proc/self/fd", consider, NULL);
  CX_EACH_CHANNEL(channel) {
    if (channel->kind == CX_EPOLL) cx_epoll_describe(channel);
    if (channel->kind == CX_UNSORTED_SOCKET) cx_socket_describe(channel);
  }
}

/* Epoll sets go first, while what they watch is still as the program left it. */
static void save_all(void) {
  CX_EACH_CHANNEL(channel) if (channel->kind == CX_EPOLL) cx_epoll_save(channel);
  CX_EACH_CHANNEL(channel) {
    if (channel->kind == CX_UNSORTED_PIPE) cx_pipe_save(channel);
    if (channel->kind >= CX_EVENTFD && channel->kind <= CX_SIGNALFD) cx_counter_save(channel);
  }
  cx_sockets_save();
}

void cx_channels_save(bool keep_arrivals) {
  struct cx_channels *all = cx_state()->channels;
  if (!all) return;
  describe_all(all);
  if (!all->first || !has_company()) {
    if (keep_arrivals) cx_sockets_leave_bound_ones();
    save_all();
    return;
  }
  all->first = NULL;
  cx_channels_complain("a thread or child process is older than the snapshot, so pipes, sockets "
                       "and epoll sets are shared between runs, as under the fork server; start "
                       "it after the snapshot");
}

/* Under the fork server each run has its own, so a run that closes it must free its address. */
static bool keeps_a_young_socket(void) {
  CX_EACH_CHANNEL(channel) {
    if (channel->kind >= CX_LISTENER && cx_fds_is_young(channel->fd)) return true;
  }
  return false;
}

bool cx_channels_carry(void) {
  struct cx_channels *all = cx_state()->channels;
  if (cx_state()->startup && !cx_trace_has_used_channels()) return true;
  if (!all || all->is_inexact) return false;
  all->is_trying = true;
  describe_all(all);
  bool is_exact = !all->is_inexact && !keeps_a_young_socket();
  if (is_exact) {
    save_all();
    is_exact = !all->is_inexact && !keeps_a_young_socket();
    /* A trial, which also gives the program its channels back in case it has to go on. */
    cx_channels_renew();
  }
  all->is_trying = false;
  return is_exact && !all->is_inexact;
}

bool cx_is_channel(int fd) {
  if (!cx_state()->channels) return false;
  CX_EACH_CHANNEL(channel) if (channel->fd == fd) return true;
  return false;
}
