/* Like a compressor: it will not overwrite its output, and removes its input. Given a second
 * argument, it has that program do the work. */
#include <closurex.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

CLOSUREX_KEEP static volatile int runs;

int main(int argc, char **argv) {
  char name[4096], text[64] = "";
  int status = 0;
  if (argc > 2) return fork() ? wait(&status), status != 0 : execl(argv[2], argv[2], argv[1], NULL);
  snprintf(name, sizeof name, "%s.z", argv[1]);
  int output = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (output < 0 || read(open(argv[1], O_RDONLY), text, sizeof text - 1) < 0) return 1;
  if (text[0] & 128) abort();
  dprintf(output, "%s %d\n", text, strcmp(text, "leak") == 0 && runs++);
  return unlink(argv[1]);
}
