// Makes the start-up calls that its first argument names, and prints what they gave. It then reads
// its input, from the file that a second argument names or else from standard input.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <pwd.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static void show(long result) { printf("%ld %d\n", result, result < 0 ? errno : 0); }

static void ask_for_terminal(void) {
  for (int fd = 0; fd < 3; fd++) {
    show(isatty(fd) - 1);
    show(ioctl(fd, TIOCGWINSZ, &(struct winsize){0}));
  }
}

static void probe_streams(void) {
  struct stat info;
  show(lseek(0, 0, SEEK_CUR));
  show(fstat(0, &info) ? -1 : info.st_size);
}

static char signal_stack[65536];
static jmp_buf recovery;

static void recover(int number) {
  char *here = __builtin_frame_address(0);
  longjmp(recovery, 1 + (here > signal_stack && here < signal_stack + sizeof signal_stack));
}

static void fault(void) {
  int place = setjmp(recovery);
  if (!place) *(volatile char *)8 = 1;
  show(place);
}

// What gnulib's c-stack does.
static void guard_stack(void) {
  pthread_attr_t attributes;
  stack_t stack = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
  show(pthread_getattr_np(pthread_self(), &attributes));
  for (int round = 0; round < 2; round++) {
    show(sigaltstack(round ? NULL : &stack, &stack));
    printf("%d %d %zu\n", stack.ss_sp == signal_stack, stack.ss_flags, stack.ss_size);
  }
  struct sigaction action = {.sa_handler = recover, .sa_flags = SA_ONSTACK | SA_NODEFER};
  sigaction(SIGSEGV, &action, NULL);
}

static void show_new_mapping(int maps) {
  static char text[1 << 20];
  mmap((void *)0x123450000, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  read(maps, text, sizeof text - 1);
  show(strstr(text, "123450000-") != NULL);
}

static int local_socket(void) {
  return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static void show_and_spoil(int local) {
  int value = 0;
  getsockopt(local, SOL_SOCKET, SO_PASSCRED, &value, &(socklen_t){sizeof value});
  show(value);
  setsockopt(local, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof value);
}

int main(int argc, char **argv) {
  char byte = 0;
  if (strstr(argv[1], "terminal")) ask_for_terminal();
  if (strstr(argv[1], "streams")) probe_streams();
  if (strstr(argv[1], "stack")) guard_stack();
  if (strstr(argv[1], "fault")) fault();
  if (strstr(argv[1], "user")) show(getpwuid(0) != NULL);
  int local = strstr(argv[1], "socket") ? local_socket() : -1;
  int maps = strstr(argv[1], "maps") ? open("/proc/self/maps", O_RDONLY) : -1;
  show(pread(argc > 2 ? open(argv[2], O_RDONLY) : 0, &byte, 1, 0));
  if (strstr(argv[1], "stack")) fault();
  if (local >= 0) show_and_spoil(local);
  if (maps >= 0) show_new_mapping(maps);
  return byte;
}
