// A file opened before main is open again, with its close-on-exec flag and stream buffer as before.
//
// inputs: read close flag
// expect: in-place
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

FILE *table;

__attribute__((constructor)) static void set_up(void) {
  table = fopen("table.txt", "w+");
  fputs("abcdef", table);
  rewind(table);
  getc(table);
}

int main(void) {
  int c = getchar(), fd = fileno(table);
  char direct = '?';
  printf("flag %d, buffered %d\n", fcntl(fd, F_GETFD), getc(table));
  lseek(fd, 4, SEEK_SET); // Forked runs share the offset, so each one has to set it.
  read(fd, &direct, 1);
  printf("direct %c\n", direct);
  if (c == 'c') fclose(table);
  if (c == 'f') fcntl(fd, F_SETFD, FD_CLOEXEC);
  return 0;
}
