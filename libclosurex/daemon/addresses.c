/* Gives each socket that the daemon binds a private address, and shows it the one it asked for. */
#include "libclosurex/daemon/addresses.h"

#define PATH_START offsetof(struct sockaddr_un, sun_path)

enum { MOST_BINDINGS = 256 };

struct cx_bindings cx_bindings;

bool cx_addresses_begin(void) {
  long table = cx_sys(mmap, NULL, MOST_BINDINGS * sizeof(struct cx_binding), CX_READ_WRITE,
                      CX_ANONYMOUS, -1, 0);
  cx_bindings.first = cx_bindings.end = (struct cx_binding *)table;
  return !cx_failed(table);
}

/* ---- Places ---- */

bool cx_place_is_internet(const struct cx_place *place) {
  return place->family == AF_INET || place->family == AF_INET6;
}

static bool has_path(const struct cx_place *place) {
  return place->family == AF_UNIX && place->local.sun_path[0];
}

/* Sizes are made as the kernel would report them. */
bool cx_place_read(struct cx_task *task, struct cx_place *place, uintptr_t address, int size) {
  *place = (struct cx_place){.size = CX_MIN((unsigned)size, sizeof place->any - 1)};
  if (size < 0 || !cx_task_read(task, place, address, place->size)) return false;
  if (has_path(place)) place->size = PATH_START + cx_length(place->local.sun_path) + 1;
  if (place->family == AF_INET) place->size = CX_MIN(place->size, sizeof place->four);
  if (place->family == AF_INET6) place->size = CX_MIN(place->size, sizeof place->six);
  return true;
}

/* An IPv4 address takes the form that an IPv6 socket would see. */
static struct in6_addr host_of(const struct cx_place *place) {
  if (place->family == AF_INET6) return place->six.sin6_addr;
  return (struct in6_addr){
      .s6_addr32 = {0, 0, __builtin_bswap32(0xffff), place->four.sin_addr.s_addr}};
}

static bool is_wildcard(const struct cx_place *place) {
  struct in6_addr host = host_of(place);
  return IN6_IS_ADDR_UNSPECIFIED(&host) || (place->family == AF_INET && !host.s6_addr32[3]);
}

bool cx_place_is_local(const struct cx_place *place) {
  struct in6_addr host = host_of(place);
  if (!cx_place_is_internet(place)) return place->family == AF_UNIX;
  return is_wildcard(place) || IN6_IS_ADDR_LOOPBACK(&host) ||
         (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

bool cx_same_place(const struct cx_place *left, const struct cx_place *right) {
  if (!cx_place_is_internet(left) || !cx_place_is_internet(right))
    return left->size == right->size && cx_common(left, right, left->size) == left->size;
  struct in6_addr one = host_of(left), other = host_of(right);
  return left->four.sin_port == right->four.sin_port &&
         cx_common(&one, &other, sizeof one) == sizeof one;
}

struct cx_place cx_private_place(int family) {
  struct cx_place place = {.size = family == AF_INET    ? sizeof place.four
                                   : family == AF_INET6 ? sizeof place.six
                                                        : PATH_START};
  place.family = family;
  if (family == AF_INET) place.four.sin_addr.s_addr = __builtin_bswap32(INADDR_LOOPBACK);
  if (family == AF_INET6) place.six.sin6_addr.s6_addr[15] = 1;
  return place;
}

struct cx_place cx_own_place(long fd) {
  struct cx_place place = {.size = sizeof place.any};
  if (cx_sys(getsockname, fd, &place, &place.size) < 0) place.size = 0;
  return place;
}

enum cx_transport cx_transport_of(struct cx_task *task, long fd) {
  char name[32] = "";
  if (cx_task_inode(task, fd))
    cx_sys(getxattr, cx_task_path(task, "fd", fd).text, "system.sockprotoname", name,
           sizeof name - 1);
  return cx_find(name, "TCP")     ? CX_TCP
         : cx_after(name, "UDP")  ? CX_UDP
         : cx_after(name, "UNIX") ? CX_UNIX
                                  : CX_OTHER_TRANSPORT;
}

/* ---- Bindings ---- */

static const char *last_name(const char *path) {
  for (const char *at = path; *at; at++)
    if (*at == '/') path = at + 1;
  return path;
}

void cx_bindings_drop(struct cx_binding *end) {
  while (cx_bindings.end > end) {
    const struct cx_binding *last = --cx_bindings.end;
    const char *name = last_name(last->asked.local.sun_path);
    struct stat file = {0};
    if (last->folder < 0) continue;
    if (cx_sys(newfstatat, last->folder, name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISSOCK(file.st_mode))
      cx_sys(unlinkat, last->folder, name, 0);
    cx_sys(close, last->folder);
  }
}

void cx_append_binding(char *buffer, size_t size, const struct cx_binding *binding) {
  const char *path = binding->asked.local.sun_path;
  if (binding->transport == CX_UNIX)
    cx_append(buffer, size, "unix:%s%s", *path ? "" : "@", path + !*path);
  else
    cx_append(buffer, size, "%s:%d", binding->transport == CX_TCP ? "tcp" : "udp",
              __builtin_bswap16(binding->asked.four.sin_port));
}

bool cx_binding_is_named(const struct cx_binding *binding) {
  const char *path = binding->asked.local.sun_path;
  if (binding->transport != cx_daemon->transport) return false;
  if (binding->transport != CX_UNIX)
    return __builtin_bswap16(binding->asked.four.sin_port) == cx_daemon->port;
  return *path ? cx_equal(path, cx_daemon->path)
               : *cx_daemon->path == '@' && cx_equal(path + 1, cx_daemon->path + 1);
}

static long place_of_socket(struct cx_task *task, long fd, struct cx_place *place) {
  uintptr_t there = cx_task_scratch(task, 0, sizeof *place);
  *place = (struct cx_place){.size = sizeof place->any};
  if (!cx_task_write(task, there, place, sizeof *place)) return -EFAULT;
  long result = CX_TASK_CALL(task, getsockname, fd, there, there + offsetof(struct cx_place, size));
  return result < 0 || cx_task_read(task, place, there, sizeof *place) ? result : -EFAULT;
}

static long bind_to(struct cx_task *task, long fd, const struct cx_place *place) {
  uintptr_t there = cx_task_scratch(task, 0, sizeof *place);
  return cx_task_write(task, there, place, sizeof *place)
             ? CX_TASK_CALL(task, bind, fd, there, place->size)
             : -EFAULT;
}

/* A socket loses a port of the kernel's choosing when it is disconnected or shut down. So one that
 * has asked for a port is given a free one by number. */
static long bind_to_free_port(struct cx_task *task, long fd, const struct cx_binding *binding,
                              const struct cx_place *place) {
  if (!cx_place_is_internet(place) || !binding->asked.four.sin_port)
    return bind_to(task, fd, place);
  long trial =
      cx_sys(socket, place->family, binding->transport == CX_TCP ? SOCK_STREAM : SOCK_DGRAM, 0);
  struct cx_place found =
      cx_sys(bind, trial, place, place->size) == 0 ? cx_own_place(trial) : *place;
  cx_sys(close, trial);
  long result = bind_to(task, fd, &found);
  return result == -EADDRINUSE ? bind_to(task, fd, place) : result;
}

/* Containers often have no ::1. */
static long bind_privately(struct cx_task *task, long fd, const struct cx_binding *binding) {
  int family = binding->asked.family;
  struct cx_place place = cx_private_place(family), four = cx_private_place(AF_INET);
  long result = bind_to_free_port(task, fd, binding, &place);
  if (result != -EADDRNOTAVAIL || family != AF_INET6) return result;
  uintptr_t off = cx_task_scratch(task, 0, sizeof(int));
  cx_task_write(task, off, &(int){0}, sizeof(int));
  CX_TASK_CALL(task, setsockopt, fd, IPPROTO_IPV6, IPV6_V6ONLY, off, sizeof(int));
  place.six.sin6_addr = host_of(&four);
  return bind_to_free_port(task, fd, binding, &place);
}

/* A daemon may go on to change that file's mode or owner. One that is there already may be another
 * instance's, and does as well. */
static long make_file(struct cx_task *task, struct cx_binding *binding) {
  const char *path = binding->asked.local.sun_path;
  char folder[sizeof(struct cx_task_path) + sizeof binding->asked];
  uintptr_t there = cx_task_scratch(task, 0, sizeof binding->asked);
  if (!cx_task_write(task, there, path, cx_length(path) + 1)) return -EFAULT;
  long result = CX_TASK_CALL(task, mknodat, AT_FDCWD, there, S_IFSOCK | 0777);
  if (result < 0) return result == -EEXIST ? 0 : result;
  cx_format(folder, "%s/%s", cx_task_path(task, *path == '/' ? "root" : "cwd", -1).text, path);
  folder[last_name(folder) - folder] = '\0';
  binding->folder = (int)cx_open(folder, O_PATH | O_DIRECTORY);
  return 0;
}

/* If it is to reach other hosts, a socket cannot lie on loopback. It gets only a port of its own.
 */
static bool may_face_outward(const struct cx_binding *binding) {
  return cx_daemon->outbound == CX_OUTBOUND_ALL && cx_place_is_internet(&binding->asked) &&
         !cx_binding_is_named(binding) &&
         (binding->transport == CX_UDP || !binding->asked.four.sin_port);
}

static long add_binding(struct cx_task *task, long fd, struct cx_binding binding) {
  struct cx_place outward = binding.asked;
  outward.four.sin_port = 0;
  long result = has_path(&binding.asked) ? make_file(task, &binding) : 0;
  if (result == 0)
    result = may_face_outward(&binding) ? bind_to(task, fd, &outward)
                                        : bind_privately(task, fd, &binding);
  if (result == 0) result = place_of_socket(task, fd, &binding.real);
  if (cx_place_is_internet(&binding.asked) && !binding.asked.four.sin_port)
    binding.asked.four.sin_port = binding.real.four.sin_port;
  binding.inode = cx_task_inode(task, fd);
  if (cx_bindings.end == cx_bindings.first + MOST_BINDINGS) cx_bindings_drop(cx_bindings.end - 1);
  *cx_bindings.end++ = binding;
  if (result < 0) cx_bindings_drop(cx_bindings.end - 1);
  return result;
}

void cx_serve_bind(struct cx_task *task, const struct cx_call *call) {
  int fd = (int)call->arg[0];
  struct cx_binding binding = {.transport = cx_transport_of(task, fd), .folder = -1};
  if (!cx_place_read(task, &binding.asked, call->arg[1], (int)call->arg[2]))
    cx_task_answer(task, -EFAULT);
  else if (binding.transport == CX_OTHER_TRANSPORT ||
           (binding.asked.family == AF_UNIX && binding.asked.size == PATH_START))
    cx_task_resume(task, 0);
  else {
    if (binding.asked.family == AF_UNSPEC)
      binding.asked.family = AF_INET; /* as the kernel has it */
    cx_task_answer(task, add_binding(task, fd, binding));
  }
}

struct cx_binding *cx_binding_of(struct cx_task *task, long fd) {
  ino_t inode = cx_task_inode(task, fd);
  CX_EACH_BINDING(binding) if (binding->inode == inode) return binding;
  return NULL;
}

/* A socket that is not bound would listen on every interface. */
void cx_serve_listen(struct cx_task *task, const struct cx_call *call) {
  int fd = (int)call->arg[0];
  struct cx_binding unbound = {.transport = CX_TCP, .folder = -1};
  if (!cx_binding_of(task, fd) && cx_transport_of(task, fd) == CX_TCP &&
      place_of_socket(task, fd, &unbound.asked) == 0 && !unbound.asked.four.sin_port)
    add_binding(task, fd, unbound);
  struct cx_binding *binding = cx_binding_of(task, fd);
  long result = cx_task_call(task, call);
  if (binding && result == 0) binding->listens = true;
  cx_task_answer(task, result);
}

/* A connection that was accepted on a wildcard address has the one that its client used. */
static void disguise(struct cx_task *task, long fd, struct cx_place *place) {
  const struct cx_binding *own = cx_binding_of(task, fd);
  if (own) {
    *place = own->asked;
    return;
  }
  CX_EACH_BINDING(binding) {
    if (!binding->listens || !cx_same_place(&binding->real, place) ||
        cx_transport_of(task, fd) != binding->transport)
      continue;
    if (cx_place_is_internet(place) && is_wildcard(&binding->asked))
      place->four.sin_port = binding->asked.four.sin_port;
    else
      *place = binding->asked;
    return;
  }
}

void cx_serve_getsockname(struct cx_task *task, const struct cx_call *call) {
  struct cx_place place;
  int fd = (int)call->arg[0], room = 0;
  long result = place_of_socket(task, fd, &place);
  if (result == 0) disguise(task, fd, &place);
  if (result == 0 && !cx_task_read(task, &room, call->arg[2], sizeof room)) result = -EFAULT;
  if (result == 0 && room < 0) result = -EINVAL;
  if (result == 0 &&
      !(cx_task_write(task, call->arg[1], &place, CX_MIN((unsigned)room, place.size)) &&
        cx_task_write(task, call->arg[2], &place.size, sizeof place.size)))
    result = -EFAULT;
  cx_task_answer(task, result);
}
