// Crashes if its input's first byte is 127, 128 or 255; with an argument, only if NEEDED_SETTING is
// set. With CARELESS set, it always can, and each run first damages what its arguments name.
#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void spoil(const char *pattern) {
  glob_t found;
  if (glob(pattern, 0, NULL, &found) != 0) return;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    if (truncate(found.gl_pathv[i], 0) != 0) perror(pattern);
    unlink(found.gl_pathv[i]);
  }
}

static void connect_to(int port) {
  struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (connect(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), (void *)&address, sizeof address))
    perror("connect");
}

// Adds to a file until that holds 64 MB.
static void fill(const char *path) {
  static char block[1 << 20];
  int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (lseek(fd, 0, SEEK_END) < 64 << 20 && write(fd, block, sizeof block) < 0) perror(path);
}

int main(int argc, char **argv) {
  const char *careless = getenv("CARELESS");
  int first = getchar();
  for (int i = 1; careless && i < argc; i++) {
    if (strcmp(careless, "fill") == 0)
      fill(argv[i]);
    else if (atoi(argv[i]))
      connect_to(atoi(argv[i]));
    else
      spoil(argv[i]);
  }
  if (careless && strcmp(careless, "linger") == 0) pause();
  if ((first == 127 || first == 128 || first == 255) &&
      (careless || argc == 1 || getenv("NEEDED_SETTING")))
    abort();
  return 0;
}
