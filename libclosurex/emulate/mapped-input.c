/* See mapped-input.h. */
#include "libclosurex/emulate/mapped-input.h"
#include "libclosurex/descriptors/table.h"
#include "libclosurex/emulate/copies.h"
#include "libclosurex/emulate/files.h"
#include "libclosurex/memory/blocks.h"
#include "libclosurex/memory/mappings.h"

static bool map(struct cx_mapped_input *copy, const unsigned long *arg, long *result) {
  const struct cx_input *input = cx_files_input();
  int rights = (int)arg[2], flags = (int)arg[3] & ~(MAP_POPULATE | MAP_NORESERVE);
  bool is_plain = rights == PROT_READ ? flags == MAP_PRIVATE || flags == MAP_SHARED
                                      : rights == CX_READ_WRITE && flags == MAP_PRIVATE;
  struct cx_call anonymous = {.number = SYS_mmap, {0, arg[1], CX_READ_WRITE, CX_ANONYMOUS, -1}};
  if (copy->range.end || !cx_files_is_input(arg[4]) || !is_plain || arg[0] || arg[5] ||
      arg[1] > cx_page_up(input->size) || !cx_mappings_serve(&anonymous, result) ||
      cx_failed(*result))
    return false;
  cx_state()->shared->counters.input_was_used = true;
  *copy = (struct cx_mapped_input){{*result, *result + cx_page_up(arg[1])}, rights, flags};
  cx_copy((void *)*result, input->data, CX_MIN(input->size, cx_size(copy->range)));
  struct cx_call protect = {.number = SYS_mprotect, {*result, arg[1], PROT_READ}};
  if (rights == PROT_READ) cx_mappings_make_call(&protect);
  return true;
}

/* Through one that it can write, a run could tell another process to read the input. */
static bool is_plain_file(const unsigned long *arg) {
  cx_copy_give_up(arg[4]);
  return cx_files_is_real(arg[4]) &&
         ((arg[3] & MAP_TYPE) == MAP_PRIVATE ||
          (cx_fd_place(arg[4])->now.status_flags & O_ACCMODE) == O_RDONLY);
}

bool cx_mapped_input_serve(struct cx_mapped_input *copy, const struct cx_call *call, long *result) {
  const unsigned long *arg = call->arg;
  struct cx_range range = {arg[0], cx_page_up(arg[0] + arg[1])};
  if (call->number == SYS_mmap && !(arg[3] & MAP_ANONYMOUS) && !is_plain_file(arg))
    return map(copy, arg, result);
  if (call->number == SYS_munmap && range.start == copy->range.start &&
      range.end == copy->range.end && cx_mappings_serve(call, result)) {
    *copy = (struct cx_mapped_input){0};
    return true;
  }
  bool is_harmless = call->number == SYS_madvise && cx_is_harmless_advice(arg[2]);
  return (call->number == SYS_brk || is_harmless || !range.start ||
          !cx_overlap(range, copy->range)) &&
         cx_mappings_serve(call, result);
}

bool cx_mapped_input_make_real(const struct cx_mapped_input *copy) {
  size_t size = cx_size(copy->range);
  if (!size) return true;
  long fd = cx_files_open_input(),
       real = cx_sys(mmap, NULL, size, copy->rights, copy->flags, fd, 0);
  cx_sys(close, fd);
  if (cx_failed(real)) return false;
  for (size_t at = 0; at < size && copy->rights & PROT_WRITE; at += CX_PAGE)
    cx_reset_page((char *)real + at, (const char *)copy->range.start + at, false);
  struct cx_block *block = cx_blocks_find(copy->range);
  if (block) cx_block_make_plain(block);
  return !cx_failed(
      cx_sys(mremap, real, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, copy->range.start));
}
