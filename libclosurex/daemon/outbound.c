/* Keeps the daemon from sending anywhere but to the client and to itself. What cannot be read is
 * refused, never let through. */
#include <sys/uio.h>

#include "libclosurex/daemon/addresses.h"

enum route { AS_IT_IS, TO_ITSELF, NOWHERE };
enum { MOST_PIECES = 1024 };

static struct client {
  struct cx_place place;
  int fd;
} clients[CX_MOST_LINKS];

void cx_outbound_allow(int link, int fd) {
  clients[link] = (struct client){fd < 0 ? (struct cx_place){0} : cx_own_place(fd), fd};
}

static const struct client *client_at(const struct cx_place *place) {
  for (const struct client *client = clients; client < clients + CX_COUNT(clients); client++)
    if (place->size && cx_same_place(place, &client->place)) return client;
  return NULL;
}

/* A server may give each client a socket of its own on the same port, as DTLS servers do. That has
 * another port in truth, so the client turns to it. */
static void follow_socket(struct cx_task *task, long fd, const struct cx_place *place) {
  const struct client *client = client_at(place);
  const struct cx_binding *binding = client ? cx_binding_of(task, fd) : NULL;
  if (binding && cx_binding_is_named(binding))
    cx_sys(connect, client->fd, &binding->real, binding->real.size);
}

static bool reaches(const struct cx_place *place, const struct cx_binding *binding) {
  return cx_same_place(place, &binding->asked) ||
         (place->family == binding->asked.family && cx_place_is_internet(place) &&
          cx_place_is_local(place) && place->four.sin_port == binding->asked.four.sin_port);
}

/* With TO_ITSELF, *place becomes the real address. */
static enum route find_route(struct cx_task *task, long fd, struct cx_place *place, bool connects) {
  if (!place->size || place->family == AF_NETLINK) return AS_IT_IS;
  if (client_at(place) && (!connects || cx_transport_of(task, fd) != CX_TCP)) return AS_IT_IS;
  enum cx_transport transport = cx_transport_of(task, fd);
  /* The latest first, since an earlier one may have been closed. */
  for (const struct cx_binding *binding = cx_bindings.end; binding-- > cx_bindings.first;) {
    if (binding->transport != transport) continue;
    if (cx_same_place(place, &binding->real)) return AS_IT_IS;
    if (!reaches(place, binding)) continue;
    *place = binding->real;
    return TO_ITSELF;
  }
  enum cx_outbound allowed = cx_daemon->outbound;
  return allowed == CX_OUTBOUND_ALL || (allowed == CX_OUTBOUND_LOCAL && cx_place_is_local(place))
             ? AS_IT_IS
             : NOWHERE;
}

/* A socket that nobody reads, where datagrams pile up and are then dropped without an error. */
static bool find_sink(struct cx_place *place) {
  static struct cx_place sinks[2];
  struct cx_place *sink = &sinks[place->family == AF_INET6],
                  wanted = cx_private_place(place->family);
  if (!sink->size) {
    long fd = cx_sys(socket, place->family, SOCK_DGRAM, 0);
    if (cx_sys(bind, fd, &wanted, wanted.size) == 0)
      *sink = cx_own_place(fd);
    else
      cx_sys(close, fd);
  }
  *place = *sink;
  return sink->size;
}

static uintptr_t put_place(struct cx_task *task, const struct cx_place *place) {
  uintptr_t there = cx_task_scratch(task, 0, sizeof *place);
  return cx_task_write(task, there, place, sizeof *place) ? there : 1;
}

void cx_serve_connect(struct cx_task *task, const struct cx_call *call) {
  struct cx_place place;
  int fd = (int)call->arg[0];
  if (!cx_place_read(task, &place, call->arg[1], (int)call->arg[2])) {
    cx_task_answer(task, -EFAULT);
    return;
  }
  enum route route = place.family == AF_UNSPEC ? AS_IT_IS : find_route(task, fd, &place, true);
  follow_socket(task, fd, &place);
  if (route == NOWHERE && cx_place_is_internet(&place) && cx_transport_of(task, fd) == CX_UDP &&
      find_sink(&place))
    route = TO_ITSELF;
  if (route == AS_IT_IS)
    cx_task_resume(task, 0);
  else
    cx_task_answer(task, route == NOWHERE ? -ECONNREFUSED
                                          : CX_TASK_CALL(task, connect, fd, put_place(task, &place),
                                                         place.size));
}

/* One message of a call, with its destination. */
struct letter {
  struct msghdr header;
  struct cx_place place;
  enum route route;
};

static unsigned long flags_of(const struct cx_call *call) {
  return call->arg[call->number == SYS_sendmsg ? 2 : 3];
}

static bool read_letter(struct cx_task *task, const struct cx_call *call, size_t index,
                        struct letter *letter) {
  const unsigned long *arg = call->arg;
  int fd = (int)arg[0];
  *letter = (struct letter){.header = {.msg_name = (void *)arg[4], .msg_namelen = arg[5]}};
  if (call->number != SYS_sendto &&
      !cx_task_read(task, &letter->header, arg[1] + index * sizeof(struct mmsghdr),
                    sizeof letter->header))
    return false;
  if (!letter->header.msg_name) return true;
  if (!cx_place_read(task, &letter->place, (uintptr_t)letter->header.msg_name,
                     (int)letter->header.msg_namelen))
    return false;
  bool connects = flags_of(call) & MSG_FASTOPEN;
  letter->route = find_route(task, fd, &letter->place, connects);
  /* TCP ignores the address, unless it is to connect. */
  if (letter->route == NOWHERE && !connects && cx_transport_of(task, fd) == CX_TCP)
    letter->route = AS_IT_IS;
  return true;
}

static long size_of(struct cx_task *task, const struct msghdr *header) {
  struct iovec pieces[MOST_PIECES];
  long size = 0;
  if (header->msg_iovlen > MOST_PIECES) return -EMSGSIZE;
  if (!cx_task_read(task, pieces, (uintptr_t)header->msg_iov, header->msg_iovlen * sizeof *pieces))
    return -EFAULT;
  for (size_t i = 0; i < header->msg_iovlen; i++)
    size += (long)CX_MIN(pieces[i].iov_len, (size_t)INT32_MAX);
  return size;
}

/* Sends it or drops it, and returns its size. */
static long post(struct cx_task *task, const struct cx_call *call, struct letter *letter) {
  const unsigned long *arg = call->arg;
  unsigned long flags = flags_of(call);
  if (letter->route == NOWHERE && flags & MSG_FASTOPEN) return -ECONNREFUSED;
  if (letter->route == NOWHERE)
    return call->number == SYS_sendto ? (long)arg[2] : size_of(task, &letter->header);
  uintptr_t place = letter->place.size ? put_place(task, &letter->place) : 0;
  if (call->number == SYS_sendto)
    return CX_TASK_CALL(task, sendto, arg[0], arg[1], arg[2], flags, place, letter->place.size);
  uintptr_t header = cx_task_scratch(task, 2 * sizeof letter->place, sizeof letter->header);
  letter->header.msg_name = (void *)place;
  letter->header.msg_namelen = letter->place.size;
  return cx_task_write(task, header, &letter->header, sizeof letter->header)
             ? CX_TASK_CALL(task, sendmsg, arg[0], header, flags)
             : -EFAULT;
}

static long post_each(struct cx_task *task, const struct cx_call *call, size_t count) {
  for (size_t sent = 0; sent < count; sent++) {
    struct letter letter;
    long size = read_letter(task, call, sent, &letter) ? post(task, call, &letter) : -EFAULT;
    if (call->number != SYS_sendmmsg) return size;
    if (size < 0) return sent ? (long)sent : size;
    cx_task_write(task,
                  call->arg[1] + sent * sizeof(struct mmsghdr) + offsetof(struct mmsghdr, msg_len),
                  &size, sizeof(unsigned));
  }
  return (long)count;
}

void cx_serve_send(struct cx_task *task, const struct cx_call *call) {
  size_t count = call->number == SYS_sendmmsg
                     ? CX_MIN((unsigned)call->arg[2], (unsigned)MOST_PIECES)
                     : 1,
         fine = 0;
  struct letter letter;
  while (fine < count && read_letter(task, call, fine, &letter) && letter.route == AS_IT_IS) fine++;
  if (fine == count)
    cx_task_resume(task, 0);
  else
    cx_task_answer(task, post_each(task, call, count));
}
