/* Puts bytes of our own where a harness's next iteration looks for the fuzzer's input. */
#include "afl-plugin/runtime/afl/afl.h"

static long open_input(int flags) {
  return input_path() ? cx_open(input_path(), flags) : cx_sys(dup, 0);
}

bool feed_is_possible(void) {
  struct stat info = {0};
  return __afl_fuzz_ptr || input_path() ||
         (cx_sys(fstat, 0, &info) == 0 && S_ISREG(info.st_mode) &&
          (cx_sys(fcntl, 0, F_GETFL) & O_ACCMODE) == O_RDWR);
}

bool feed_read_file(long fd, struct sample *sample) {
  struct stat info = {0};
  long count = fd < 0 ? fd : cx_sys(fstat, fd, &info);
  sample->size = 0;
  while (count >= 0 && sample->size < CX_MIN((size_t)info.st_size, sizeof sample->bytes) &&
         (count = cx_sys(pread64, fd, sample->bytes + sample->size,
                         sizeof sample->bytes - sample->size, sample->size)) > 0)
    sample->size += count;
  if (fd >= 0) cx_sys(close, fd);
  return count >= 0 && S_ISREG(info.st_mode) && sample->size == (size_t)info.st_size;
}

bool feed_write_file(long fd, struct bytes bytes) {
  bool is_written = fd >= 0 && bytes.size <= cx_limit(RLIMIT_FSIZE) &&
                    cx_sys(lseek, fd, 0, SEEK_SET) == 0 &&
                    cx_write_all((int)fd, bytes.start, bytes.size) &&
                    cx_sys(ftruncate, fd, bytes.size) == 0 && cx_sys(lseek, fd, 0, SEEK_SET) == 0;
  if (fd >= 0) cx_sys(close, fd);
  return is_written;
}

bool feed_look(struct sample *sample) {
  if (!__afl_fuzz_ptr) return feed_read_file(open_input(O_RDONLY | O_NONBLOCK), sample);
  sample->size = CX_MIN((size_t)*__afl_fuzz_len, sizeof sample->bytes);
  cx_copy(sample->bytes, __afl_fuzz_ptr, sample->size);
  return true;
}

bool feed(struct bytes bytes) {
  if (!__afl_fuzz_ptr) return feed_write_file(open_input(O_WRONLY | O_CREAT | O_NONBLOCK), bytes);
  cx_copy(__afl_fuzz_ptr, bytes.start, bytes.size);
  *__afl_fuzz_len = bytes.size;
  return input_deliver() == 0;
}
