/* Three tasks work on the same few names at once: threads if the input begins with "t", and
 * otherwise children. The one that renames gives way to the others, as on a busy machine. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char input[16];

static void *race(void *role) {
  static const char *names[] = {"tree/a", "tree/new", "tree/d/x", "tree/two"};
  unsigned seed = atoi(input + 1) * 3 + (long)role;
  if (!role) sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
  for (int round = 0; round < 6; round++) {
    const char *one = names[rand_r(&seed) % 4], *other = names[rand_r(&seed) % 4];
    if (!role)
      rename(one, other);
    else if (rand_r(&seed) % 3)
      close(open(one, O_WRONLY | O_CREAT | O_TRUNC, 0644));
    else
      unlink(one);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[3];
  read(0, input, sizeof input - 1);
  for (long role = 0; role < 3; role++)
    if (*input == 't')
      pthread_create(&threads[role], NULL, race, (void *)role);
    else if (!fork())
      _exit(!!race((void *)role));
  for (int role = 0; role < 3; role++)
    *input == 't' ? pthread_join(threads[role], NULL) : wait(NULL);
}
