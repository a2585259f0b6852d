// A name made from the pid, and left behind by a run that failed, is not in a later run's way.
//
// inputs: tidy leave crash
// outcomes: 'exit 0' 'exit 2' 'signal SIGABRT'
// expect: in-place pid-in-file crash
// expect if socket: pid-in-file pid-in-file crash
// routes: yes
// needs: hooks
// rounds: 2
// settings: auto
// variants: file folder link socket renamed
#include "case.h"
#include <sys/socket.h>
#include <sys/un.h>

static int make(const char *kind, struct sockaddr_un *name) {
  const char *path = name->sun_path;
  if (!strcmp(kind, "folder")) return CALL(mkdir, path, 0700);
  if (!strcmp(kind, "link")) return CALL(symlink, "nowhere", path);
  if (!strcmp(kind, "file")) return CALL(open, path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!strcmp(kind, "socket"))
    return CALL(bind, socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)name, sizeof *name);
  close(creat("draft", 0600));
  return CALL(renameat2, AT_FDCWD, "draft", AT_FDCWD, path, RENAME_NOREPLACE);
}

int main(void) {
  struct sockaddr_un name = {AF_UNIX};
  read_word();
  sprintf(name.sun_path, "scratch.%ld",
          route == 'l' || *getenv("VARIANT") == 's' ? getpid() : KERNEL(getpid));
  if (make(getenv("VARIANT"), &name) < 0) return 1;
  if (is("leave")) return 2;
  if (is("crash")) abort();
  return remove(name.sun_path);
}
