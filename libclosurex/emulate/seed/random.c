/* Seeded random bytes, from getrandom and from the devices. */
#include <sys/random.h>
#include <sys/uio.h>

#include "libclosurex/emulate/seed/calls.h"

static _Atomic uint64_t random, side_random;
static bool is_seeded;

void cx_seed_begin(uint64_t seed) {
  random = seed;
  side_random = ~seed;
  is_seeded = true;
}

bool cx_is_seeded(void) { return is_seeded; }

/* SplitMix64. */
static void fill(_Atomic uint64_t *stream, uint8_t *bytes, size_t size) {
  const uint64_t stride = 0x9e3779b97f4a7c15;
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    uint64_t bits = atomic_fetch_add(stream, stride) + stride;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
    cx_copy(bytes + at, &bits, CX_MIN(sizeof bits, size - at));
  }
}

/* The kernel goes first, so that bad arguments fail as they would. The first malloc asks for one
 * word, and a fuzzer's runtime may bring that forward: such requests have a stream of their own. */
long cx_seed_get_random(const struct cx_call *call) {
  long size = cx_make_call(call);
  bool like_malloc = size == sizeof(long) && (unsigned)call->arg[2] == GRND_NONBLOCK;
  if (size > 0) fill(like_malloc ? &side_random : &random, (uint8_t *)call->arg[0], size);
  return size;
}

/* Asking the descriptor covers every way to open, copy or inherit one. */
static bool is_random_device(unsigned long fd) {
  enum { MEMORY_DEVICES = 1 << 8, RANDOM = MEMORY_DEVICES | 8, URANDOM = MEMORY_DEVICES | 9 };
  struct stat file = {0};
  return cx_sys(fstat, fd, &file) == 0 && S_ISCHR(file.st_mode) &&
         (file.st_rdev == RANDOM || file.st_rdev == URANDOM);
}

long cx_seed_read(const struct cx_call *call) {
  long size = cx_program_call(call);
  if (size <= 0 || !is_random_device(call->arg[0])) return size;
  struct iovec whole = {(void *)call->arg[1], size};
  const struct iovec *part = call->number == SYS_readv ? whole.iov_base : &whole;
  for (size_t left = size; left; left -= CX_MIN(left, part->iov_len), part++)
    fill(&random, part->iov_base, CX_MIN(left, part->iov_len));
  return size;
}
