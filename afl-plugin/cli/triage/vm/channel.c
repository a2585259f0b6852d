// What the host and a virtual machine say to each other.
#include "afl-plugin/cli/triage/vm/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"

enum { BLOCK_BYTES = 32 << 10, POLL_MS = 1000 };

// The host's end is a socket, which must not raise SIGPIPE. The guest's is a device.
static ssize_t write_some(int fd, const char *data, size_t size) {
  ssize_t wrote = send(fd, data, size, MSG_NOSIGNAL);
  return wrote < 0 && errno == ENOTSOCK ? write(fd, data, size) : wrote;
}

static bool transfer(const struct channel *channel, short direction, void *data, size_t size) {
  for (char *at = data, *end = at + size; at < end;) {
    struct pollfd wanted = {channel->fd, direction, 0};
    if (now_ms() > channel->deadline || poll(&wanted, 1, POLL_MS) < 0) return false;
    if (!wanted.revents) continue;
    ssize_t moved = direction == POLLIN ? read(channel->fd, at, (size_t)(end - at))
                                        : write_some(channel->fd, at, (size_t)(end - at));
    if (moved == 0 || (moved < 0 && errno != EAGAIN)) return false;
    if (moved > 0) at += moved;
  }
  return true;
}

bool send_bytes(const struct channel *channel, const void *data, size_t size) {
  return transfer(channel, POLLOUT, &(uint64_t){size}, sizeof(uint64_t)) &&
         transfer(channel, POLLOUT, (void *)data, size);
}

bool send_file(const struct channel *channel, int file, size_t most) {
  off_t end = file == NO_FILE ? 0 : lseek(file, 0, SEEK_END);
  uint64_t left = end < 0 ? 0 : (uint64_t)end;
  if (left > most) left = most;
  bool sent = transfer(channel, POLLOUT, &left, sizeof left);
  for (char block[BLOCK_BYTES]; sent && left > 0;) {
    ssize_t got = pread(file, block, left < sizeof block ? left : sizeof block, end - (off_t)left);
    sent = got > 0 && transfer(channel, POLLOUT, block, (size_t)got);
    left -= (uint64_t)got;
  }
  return sent;
}

bool receive_file(const struct channel *channel, int file, size_t most) {
  uint64_t left = 0;
  bool received = transfer(channel, POLLIN, &left, sizeof left) && left <= most;
  for (char block[BLOCK_BYTES]; received && left > 0;) {
    size_t size = left < sizeof block ? left : sizeof block;
    received = transfer(channel, POLLIN, block, size) && write_all(file, block, size);
    left -= size;
  }
  if (file != NO_FILE) lseek(file, 0, SEEK_SET);
  return received;
}

int memory_file(void) {
  int fd = memfd_create("closurex", MFD_CLOEXEC);
  if (fd < 0) fail("cannot make a file in memory: %s", strerror(errno));
  return fd;
}
