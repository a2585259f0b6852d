/* Holds, at the snapshot, something that cannot be put back; the argument says what. */
#include <closurex.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <sys/socket.h>

static int ends[2];

static void *echo(void *unused) {
  char byte;
  while (read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1) continue;
  return unused;
}

int main(int argc, char **argv) {
  const char *what = argv[argc - 1];
  char byte = '?';
  pthread_t thread;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  if (strcmp(what, "inotify") == 0) inotify_add_watch(inotify_init(), "/", IN_DELETE_SELF);
  if (strcmp(what, "thread") == 0) pthread_create(&thread, NULL, echo, NULL);
  if (strcmp(what, "child") == 0 && fork() == 0) _exit(close(ends[0]) || echo(NULL));
  if (strcmp(what, "listener") == 0) {
    struct sockaddr any_name = {.sa_family = AF_UNIX};
    ends[1] = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(ends[1], &any_name, sizeof(sa_family_t)) < 0 || listen(ends[1], 1) < 0) abort();
  }
  if (strcmp(what, "arrivals") == 0) {
    struct sockaddr name = {AF_UNIX, "inbox"};
    ends[1] = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    if (bind(ends[1], &name, sizeof name) < 0) abort();
  }
  closurex_snapshot();
  if (strcmp(what, "arrivals") == 0) return read(ends[1], &byte, 1) == 1 ? byte : 1;
  if (strcmp(what, "listener") == 0) shutdown(ends[1], SHUT_RDWR);
  if (strcmp(what, "thread") == 0 || strcmp(what, "child") == 0)
    return write(ends[0], "!", 1) != 1 || read(ends[0], &byte, 1) != 1 || byte != '!';
  /* "outsider": descriptor 9 is a pipe from outside, with a byte for each run. */
  if (strcmp(what, "outsider") == 0) return read(9, &byte, 1) == 1 ? byte : 1;
  return 0;
}
