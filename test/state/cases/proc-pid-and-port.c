// A run that asks for its pid and binds a port has left nothing that is named after the pid.
//
// expect: in-place
// needs: hooks
// settings: auto
#include "case.h"
#include <netinet/in.h>

int main(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  read_word();
  SHOW(syscall(SYS_getpid) > 0);
  NEEDS(bind(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0);
  return 0;
}
