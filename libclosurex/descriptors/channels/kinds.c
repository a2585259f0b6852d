/* Finds the program's channels, and has each kind save and renew its own. */
#include <sys/wait.h>

#include "libclosurex/descriptors/channels/channel.h"

/* Each step is taken for all channels before the next, so that a kind can depend on others.
 * Describing changes nothing, while saving takes events and content out. Sockets are saved
 * together, and only then get their kinds. */
enum step { DESCRIBE, SAVE_EVENTS, SAVE, CLEAN, RENEW, COPY, REFILL, STEPS };

static void copy(struct cx_channel *channel) {
  cx_sys(dup3, channel->peer->fd, channel->fd, channel->closes_on_exec ? O_CLOEXEC : 0);
}

static const struct {
  const char *link; /* how its entry in /proc/self/fd begins */
  void (*steps[STEPS])(struct cx_channel *channel);
} kinds[] = {
    [CX_UNSORTED_PIPE] = {"pipe:", {[SAVE] = cx_pipe_save}},
    [CX_UNSORTED_SOCKET] = {"socket:", {cx_socket_describe}},
    [CX_COPY] = {NULL, {[COPY] = copy}},
    [CX_EVENTFD] = {"anon_inode:[eventfd]", {[SAVE] = cx_counter_save, [RENEW] = cx_counter_renew}},
    [CX_TIMERFD] = {"anon_inode:[timerfd]", {[SAVE] = cx_counter_save, [RENEW] = cx_counter_renew}},
    [CX_SIGNALFD] = {"anon_inode:[signalfd]",
                     {[SAVE] = cx_counter_save, [RENEW] = cx_counter_renew}},
    [CX_INOTIFY] = {"anon_inode:inotify", {cx_inotify_describe, [RENEW] = cx_inotify_renew}},
    [CX_EPOLL] = {"anon_inode:[eventpoll]",
                  {cx_epoll_describe,
                   cx_epoll_save, [RENEW] = cx_epoll_renew, [REFILL] = cx_epoll_refill}},
    [CX_PIPE] = {NULL, {[RENEW] = cx_pipe_renew}},
    [CX_BLANK_SOCKET] = {NULL, {[RENEW] = cx_socket_renew}},
    [CX_SOCKET_PAIR] = {NULL, {[RENEW] = cx_socket_renew}},
    [CX_CONNECTION] = {NULL, {[RENEW] = cx_socket_renew}},
    [CX_LISTENER] = {NULL, {[CLEAN] = cx_socket_clean}},
    [CX_DRAINED] = {NULL, {[CLEAN] = cx_socket_clean}},
};

static void take_steps(enum step first, enum step last) {
  for (enum step step = first; step <= last; step++)
    CX_EACH_CHANNEL(at) if (kinds[at->kind].steps[step]) kinds[at->kind].steps[step](at);
}

void cx_channels_renew(void) {
  if (!cx_state()->channels || !cx_state()->channels->first) return;
  take_steps(CLEAN, REFILL);
  CX_EACH_CHANNEL(channel) {
    struct stat file = {0};
    if (!cx_state()->frame && cx_sys(fstat, channel->fd, &file) == 0)
      channel->first_inode = file.st_ino;
  }
}

bool cx_channels_are_still(void) {
  if (!cx_state()->channels) return true;
  CX_EACH_CHANNEL(channel) {
    if (channel->kind != CX_PIPE && channel->kind != CX_SECOND_END && channel->kind != CX_EVENTFD)
      return false;
  }
  return true;
}

void cx_channels_create(void) {
  struct cx_complaints *complaints = cx_allocate(sizeof *complaints, true);
  if (complaints && CX_CREATE(channels)) cx_state()->channels->complaints = complaints;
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
  char link[40];
  cx_read_fd_link(fd, link, sizeof link);
  for (size_t i = 0; i < CX_COUNT(kinds); i++)
    if (kinds[i].link && cx_after(link, kinds[i].link)) return i;
  return CX_LEFT_ALONE;
}

/* What the program was given came from outside, and is left alone. */
static void consider(const struct cx_fd *fd) {
  enum cx_channel_kind kind = kind_of(fd->number);
  if (fd->age == CX_GIVEN || (kind == CX_LEFT_ALONE && fd->type && fd->type != S_IFIFO)) return;
  struct cx_channel *channel = cx_channel_add(fd->number, kind);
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
  cx_stat("/proc/self/task", &threads);
  child.si_pid = 0;
  long result = cx_sys(waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL, NULL);
  return threads.st_nlink > LINKS_WITH_ONE_THREAD || (result == 0 && !child.si_pid);
}

static void describe_all(struct cx_channels *all) {
  all->first = NULL;
  all->end = &all->first;
  CX_EACH_FD(fd) consider(fd);
  take_steps(DESCRIBE, DESCRIBE);
}

static void save_all(void) {
  take_steps(SAVE_EVENTS, SAVE);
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

static bool holds_young_address(int fd) {
  CX_EACH_CHANNEL(channel)
  if (channel->fd == fd) return channel->kind >= CX_LISTENER && cx_fd_find(fd)->age == CX_YOUNG;
  return false;
}

/* A daemon's addresses are private, so only an epoll set could tell that a listener lives on. */
bool cx_channel_must_really_close(int fd) {
  bool is_unseen = cx_has_daemon();
  CX_EACH_CHANNEL(channel)
  is_unseen &= channel->fd == fd ? channel->kind == CX_LISTENER : channel->kind != CX_EPOLL;
  return !is_unseen && holds_young_address(fd);
}

static bool keeps_a_young_socket(void) {
  CX_EACH_CHANNEL(channel) if (holds_young_address(channel->fd)) return true;
  return false;
}

bool cx_channels_carry(bool with_addresses) {
  struct cx_channels *all = cx_state()->channels;
  if (!all || all->is_inexact) return false;
  all->is_trying = true;
  describe_all(all);
  bool is_exact = !all->is_inexact && (with_addresses || !keeps_a_young_socket());
  if (is_exact) {
    save_all();
    is_exact = !all->is_inexact && (with_addresses || !keeps_a_young_socket());
    /* A trial, which also gives the program its channels back in case it has to go on. */
    cx_channels_renew();
  }
  all->is_trying = false;
  return is_exact && !all->is_inexact;
}
