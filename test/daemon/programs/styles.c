/* A line server that knows nothing of ClosureX: `styles ADDRESS WORD...`. The words choose how it
 * starts up, waits, reads and serves. It answers each line, and some lines are commands. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../state/cases/assembly-call.h"
#include "words.h"

enum { NOBODY = 65534, MOST_CLIENTS = 4 };

static char *volatile hoard;
static int listener, own_lines, *lines = &own_lines, notifier;
static struct sockaddr_storage own;
static socklen_t own_size;

static void need(int holds, const char *what) {
  if (!holds) perror(what), exit(3);
}

static long raw_read(int fd, void *data, size_t size) {
  return assembly_call(SYS_read, fd, data, size);
}

static void crash(int signal) { *(volatile int *)(long)(signal > 100) = 1; }

static struct sockaddr_in local_port(int port) {
  return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

/* Tries each way of sending to a port on loopback. */
static void reach_out(int port, char *reply) {
  struct sockaddr_in to = local_port(port);
  struct mmsghdr many = {{&to, sizeof to, &(struct iovec){"out", 3}, 1}};
  int stream = socket(AF_INET, SOCK_STREAM, 0), datagrams = socket(AF_INET, SOCK_DGRAM, 0);
  long sent =
      sendto(datagrams, "out", 3, 0, (void *)&to, sizeof to) + sendmsg(datagrams, &many.msg_hdr, 0);
  sent += sendmmsg(datagrams, &many, 1, 0) == 1 ? many.msg_len : 0;
  if (!connect(datagrams, (void *)&to, sizeof to)) sent += write(datagrams, "out", 3);
  sprintf(reply, "sent %ld, %s\n", sent,
          connect(stream, (void *)&to, sizeof to) ? strerror(errno) : "connected");
  close(stream), close(datagrams);
}

static void put_off_crash(const char *how) {
  struct timespec soon = {0, 10000000};
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  if (!strcmp(how, "sleep\n")) nanosleep(&soon, NULL);
  if (!strcmp(how, "poll\n")) poll(&(struct pollfd){timer, POLLIN}, 1, 10);
  if (!strcmp(how, "timerfd\n")) {
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = soon}, NULL);
    read(timer, &soon, 8);
  }
  if (strcmp(how, "signal\n")) abort();
  signal(SIGALRM, crash);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
}

static void obey(int client, const char *line, char *reply) {
  struct sockaddr_in name;
  sprintf(reply, "%d %zu\n", ++*lines, strlen(line));
  if (!strcmp(line, "crash\n")) crash(0);
  if (!strcmp(line, "overflow\n")) *(volatile char *)(strdup(line) + 10) = 1;
  if (!strcmp(line, "create\n") && open("created", O_CREAT | O_EXCL, 0600) >= 0)
    strcpy(reply, "created\n");
  if (!strcmp(line, "exit\n")) exit(7);
  if (!strcmp(line, "deafen\n")) shutdown(listener, SHUT_RDWR);
  if (!strcmp(line, "forbidden\n")) umask(0);
  if (!strcmp(line, "watch\n"))
    sprintf(reply, "%d\n", inotify_add_watch(notifier, *lines % 2 ? "/" : "/dev", IN_DELETE_SELF));
  if (!strcmp(line, "orphan\n") && !fork() && !fork()) setsid(), pause();
  if (!strcmp(line, "heir\n") && fork()) _exit(0);
  if (!strncmp(line, "later ", 6)) put_off_crash(line + 6);
  if (!strncmp(line, "out ", 4)) reach_out(atoi(line + 4), reply);
  if (!strcmp(line, "name\n") && !getsockname(client, (void *)&name, &(socklen_t){sizeof name}))
    sprintf(reply, "%s %d\n", inet_ntoa(name.sin_addr), ntohs(name.sin_port));
  for (int i = 0; i < 1024 && !strcmp(line, "flood\n"); i++) write(client, (char[4096]){0}, 4096);
  for (int i = 0; i < 100 && !strcmp(line, "hog\n"); i++)
    hoard = memset(malloc(1 << 20), 1, 1 << 20);
  for (volatile int spins = !strcmp(line, "spin\n") || hoard; spins;) continue;
}

static int serve_once(int client) {
  char line[4096] = "", reply[64];
  struct sockaddr_storage peer;
  socklen_t size = 0;
  long count = has("raw") ? raw_read(client, line, sizeof line - 1)
                          : recvfrom(client, line, sizeof line - 1, 0, (void *)&peer,
                                     (size = sizeof peer, &size));
  if (count < 0 && errno == EAGAIN) return !usleep(500);
  if (count < 0 || (count == 0 && !has("datagrams"))) return 0;
  if (has("connects")) connect(client, (void *)&peer, size);
  if (has("branches") && client == listener) {
    client = socket(AF_INET, SOCK_DGRAM, 0);
    bind(client, (void *)&own, own_size), connect(client, (void *)&peer, size);
    listener = client, words[2] = "datagrams";
  }
  obey(client, line, reply);
  sendto(client, reply, strlen(reply), MSG_NOSIGNAL,
         size && has("datagrams") ? (void *)&peer : NULL, has("datagrams") ? size : 0);
  return 1;
}

static void *session(void *argument) {
  int client = (int)(long)argument;
  char line[256], reply[64];
  for (FILE *file = has("stdio") ? fdopen(client, "r") : NULL;
       file && fgets(line, sizeof line, file);)
    obey(client, line, reply), write(client, reply, strlen(reply));
  while (serve_once(client)) continue;
  close(client);
  return NULL;
}

static void *accept_for_ever(void *unused) {
  for (pthread_t thread;;) {
    long client = accept4(listener, NULL, NULL, has("naps") ? SOCK_NONBLOCK : 0);
    if (has("once")) close(listener), session((void *)client), exit(0);
    if (client < 0) {
      errno == EAGAIN ? usleep(500) : pause();
    } else if (has("thread")) {
      pthread_create(&thread, NULL, session, (void *)client);
    } else if (!has("fork") && !has("exec")) {
      session((void *)client);
    } else if (fork()) {
      close(client);
    } else {
      if (has("exec")) dup2(client, 0), execl("/proc/self/exe", "styles", "-", "session", NULL);
      session((void *)client), _exit(0);
    }
  }
}

/* Returns the place of one that is ready, or -1 at a tick. */
static int wait_for_one(struct pollfd *fds, int count, int set) {
  struct epoll_event event;
  fd_set ready;
  FD_ZERO(&ready);
  for (int i = 0; i < count; i++)
    if (fds[i].fd >= 0) FD_SET(fds[i].fd, &ready);
  if (has("epoll")) {
    int found = epoll_wait(set, &event, 1, has("ticks") ? 2 : -1);
    need(found >= 0, "epoll_wait");
    return found ? (int)event.data.u32 : -1;
  }
  if (has("select") ? select(64, &ready, NULL, NULL, NULL) < 1 : poll(fds, count, 5000) < 1)
    return -1;
  for (int i = 0; i < count; i++)
    if (fds[i].fd >= 0 && (has("select") ? FD_ISSET(fds[i].fd, &ready) : fds[i].revents)) return i;
  return -1;
}

static void event_loop(void) {
  struct pollfd fds[MOST_CLIENTS + 1] = {{listener, POLLIN}};
  int set = epoll_create1(0);
  epoll_ctl(set, EPOLL_CTL_ADD, listener, &(struct epoll_event){EPOLLIN});
  for (int count = 1;;) {
    int at = wait_for_one(fds, count, set);
    if (at > 0 && !serve_once(fds[at].fd)) close(fds[at].fd), fds[at].fd = -1;
    if (at || count > MOST_CLIENTS) continue;
    fds[count] = (struct pollfd){accept(listener, NULL, NULL), POLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, fds[count].fd, &(struct epoll_event){EPOLLIN, {.u32 = count}});
    count++;
  }
}

/* It allows just what serving needs, by number. */
static void confine(void) {
  static const int allowed[] = {SYS_accept4, SYS_recvfrom,   SYS_sendto,
                                SYS_close,   SYS_exit_group, SYS_brk};
  struct sock_filter code[32] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  struct sock_fprog program = {1, code};
  for (size_t i = 0; i < sizeof allowed / sizeof *allowed; i++) {
    code[program.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, allowed[i], 0, 1);
    code[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  }
  code[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
  need(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program),
       "seccomp");
}

static void bind_to(const char *address) {
  struct sockaddr_un *local = (void *)&own;
  struct sockaddr_in6 *six = (void *)&own;
  own.ss_family = atoi(address) ? has("six") ? AF_INET6 : AF_INET : AF_UNIX;
  own_size = sizeof *six;
  six->sin6_port = htons(atoi(address));
  if (own.ss_family == AF_UNIX) {
    own_size = offsetof(struct sockaddr_un, sun_path) + strlen(strcpy(local->sun_path, address));
    if (*address == '@') local->sun_path[0] = '\0';
  }
  listener = socket(own.ss_family,
                    has("datagrams") ? SOCK_DGRAM
                    : has("packets") ? SOCK_SEQPACKET
                                     : SOCK_STREAM,
                    0);
  need(!bind(listener, (void *)&own, own_size), "bind");
  if (own.ss_family == AF_UNIX && *address != '@') need(!chmod(address, 0600), "chmod");
  if (!has("datagrams")) listen(listener, 8);
}

static void *doze(void *unused) {
  for (;;) usleep(3000);
}

static void start_up(void) {
  pthread_t thread;
  if (has("banner")) fprintf(stderr, "started as %d\n", getpid());
  if (has("uring")) need(syscall(SYS_io_uring_setup, 4, (char[256]){0}) >= 0, "io_uring");
  if (has("detach")) need(!daemon(1, 0), "daemon");
  if (has("closeall")) syscall(SYS_close_range, 0, ~0U, 0);
  if (has("pidfile"))
    dprintf(listener = open("pid", O_WRONLY | O_CREAT | O_TRUNC, 0600), "%d\n", getpid()),
        close(listener);
  if (has("config")) need(!close(open("config", O_RDONLY)), "config");
  if (has("inotify")) notifier = inotify_init1(0), socket(AF_NETLINK, SOCK_RAW, 0);
  bind_to(words[1]);
  if (has("naps")) fcntl(listener, F_SETFL, O_NONBLOCK);
  if (has("shared"))
    lines = mmap(NULL, sizeof *lines, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (has("slow")) usleep(20000);
  if (has("limits")) setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
  if (has("namespaces")) need(!unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID), "unshare");
  if (has("chroot")) need(!chroot(".") && !chdir("/"), "chroot");
  if (has("user")) need(!setgid(NOBODY) && !setuid(NOBODY), "setuid");
  if (has("secret")) prctl(PR_SET_DUMPABLE, 0);
  if (has("dozer")) pthread_create(&thread, NULL, doze, NULL);
  if (has("fork") || has("exec")) signal(SIGCHLD, SIG_IGN);
  if (has("filter")) confine();
}

int main(int argc, char **argv) {
  pthread_t thread;
  words = argv;
  if (has("session")) return session(NULL) != NULL;
  start_up();
  while (has("datagrams")) serve_once(listener);
  if (has("select") || has("poll") || has("epoll")) event_loop();
  for (int i = 0; i < 2 && has("prefork"); i++)
    if (!fork()) accept_for_ever(NULL);
  while (has("prefork")) wait(NULL);
  for (int i = 0; i < 2 && has("pool"); i++) pthread_create(&thread, NULL, accept_for_ever, NULL);
  if (has("pool")) pthread_join(thread, NULL);
  accept_for_ever(NULL);
}
