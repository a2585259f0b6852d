/* The daemon's addresses. Each socket that it binds really gets a private one, on loopback or in
 * the abstract namespace, and nothing that it sends goes anywhere else. */
#ifndef LIBCLOSUREX_DAEMON_ADDRESSES_H
#define LIBCLOSUREX_DAEMON_ADDRESSES_H

#include <netinet/in.h>
#include <sys/un.h>

#include "libclosurex/daemon/tasks.h"

struct cx_place {
  union {
    sa_family_t family;
    struct sockaddr_in four; /* an IPv6 port lies in the same place */
    struct sockaddr_in6 six;
    struct sockaddr_un local;
    struct sockaddr_storage any;
  };
  socklen_t size;
};

struct cx_binding {
  ino_t inode;
  enum cx_transport transport;
  bool listens;
  struct cx_place asked, real;
  int folder; /* of a file that we have made at a Unix socket's path; or negative */
};

struct cx_bindings {
  struct cx_binding *first, *end;
};
extern struct cx_bindings cx_bindings;

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here */
#define CX_EACH_BINDING(name)                                                                      \
  for (struct cx_binding *name = cx_bindings.first; name < cx_bindings.end; name++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- addresses.c ---- */

bool cx_addresses_begin(void);
/* Forgets the bindings from `end` on, and removes their files. */
void cx_bindings_drop(struct cx_binding *end);
/* Null if the socket has none. */
struct cx_binding *cx_binding_of(struct cx_task *task, long fd);
bool cx_binding_is_named(const struct cx_binding *binding);
/* As CLOSUREX_CONNECT would name it. */
void cx_append_binding(char *buffer, size_t size, const struct cx_binding *binding);

/* These serve a trapped call, and let the task go on. */
void cx_serve_bind(struct cx_task *task, const struct cx_call *call);
void cx_serve_listen(struct cx_task *task, const struct cx_call *call);
void cx_serve_getsockname(struct cx_task *task, const struct cx_call *call);

bool cx_place_read(struct cx_task *task, struct cx_place *place, uintptr_t address, int size);
bool cx_place_is_internet(const struct cx_place *place);
/* Loopback, the wildcard, or a Unix socket. */
bool cx_place_is_local(const struct cx_place *place);
bool cx_same_place(const struct cx_place *left, const struct cx_place *right);
/* With port 0, or for a Unix socket no name: the kernel picks. */
struct cx_place cx_private_place(int family);
struct cx_place cx_own_place(long fd);
enum cx_transport cx_transport_of(struct cx_task *task, long fd);

/* ---- outbound.c ---- */

/* A datagram socket of the client's, to which the daemon may send; or -1. */
void cx_outbound_allow(int link, int fd);
void cx_serve_connect(struct cx_task *task, const struct cx_call *call);
/* sendto, sendmsg and sendmmsg. */
void cx_serve_send(struct cx_task *task, const struct cx_call *call);

#endif
