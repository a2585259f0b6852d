/* Changing the process's code in memory. */
#include <sys/auxv.h>

#include "libclosurex/base/patch.h"

#define LONGEST_VDSO (8 * CX_PAGE)

/* This way leaves the mapping's rights alone, so it works where writable code is forbidden. */
static long write_through_proc(uintptr_t address, const void *bytes, size_t size) {
  long fd = cx_open("/proc/self/mem", O_RDWR);
  if (fd < 0) return fd;
  long written = cx_sys(pwrite64, fd, bytes, size, address);
  cx_sys(close, fd);
  return written == (long)size ? 0 : -EPERM;
}

long cx_patch_write(uintptr_t address, const void *bytes, size_t size) {
  if (write_through_proc(address, bytes, size) == 0) return 0;
  uintptr_t start = cx_page_down(address), length = cx_page_up(address + size) - start;
  long result = cx_sys(mprotect, start, length, CX_READ_WRITE | PROT_EXEC);
  /* The vDSO cannot be split, so its rights change only for its true size. */
  uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
  for (size_t whole = CX_PAGE;
       result == -EINVAL && address - vdso < LONGEST_VDSO && whole <= LONGEST_VDSO;
       whole += CX_PAGE) {
    start = vdso;
    length = whole;
    result = cx_sys(mprotect, start, length, CX_READ_WRITE | PROT_EXEC);
  }
  if (result < 0) return result;
  cx_copy((void *)address, bytes, size);
  cx_publish_code(address, size);
  return cx_sys(mprotect, start, length, PROT_READ | PROT_EXEC);
}

long cx_patch(const struct cx_code *code) {
  return cx_patch_write(code->address, code->bytes, code->size);
}

long cx_patch_through(long memory, const struct cx_code *code) {
  long written = cx_sys(pwrite64, memory, code->bytes, code->size, code->address);
  return written == (long)code->size ? 0 : cx_patch(code);
}

uintptr_t cx_map_code(uintptr_t address, size_t size) {
  long area = cx_sys(mmap, cx_page_down(address), size, PROT_READ | PROT_EXEC,
                     CX_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  return cx_failed(area) ? 0 : area;
}

uintptr_t cx_map_code_near(uintptr_t code, size_t size) {
  static const long steps[] = {1, 2, 4, 8, 16, 24, -16, -24};
  uintptr_t area = 0;
  for (size_t i = 0; i < CX_COUNT(steps) && !area; i++)
    area = cx_map_code(code + steps[i] * (CX_JUMP_REACH / 32), size);
  return area;
}

static bool is_near(uintptr_t from, uintptr_t to) {
  return to - from + CX_JUMP_REACH - CX_PAGE < 2 * (CX_JUMP_REACH - CX_PAGE);
}

/* A function with no room for a far jump gets a near one, to a far one of its own. Returns where
 * the function is to jump, or 0. */
static uintptr_t first_hop(uintptr_t function, uintptr_t replacement) {
  static struct cx_range room;
  if (cx_has_room_for(cx_encode_jump(function, replacement))) return replacement;
  if (cx_size(room) < CX_CODE_SIZE || !is_near(function, room.start)) {
    room.start = cx_map_code_near(function, CX_PAGE);
    room.end = room.start ? room.start + CX_PAGE : 0;
  }
  if (!room.start) return 0;
  struct cx_code hop = cx_encode_jump(room.start, replacement);
  room.start += hop.size;
  return cx_patch(&hop) == 0 ? hop.address : 0;
}

long cx_detour(uintptr_t function, uintptr_t replacement, struct cx_code *undo) {
  if (!(replacement = first_hop(function, replacement))) return -ENOMEM;
  struct cx_code jump = cx_encode_jump(function, replacement);
  if (undo) {
    *undo = jump;
    cx_copy(undo->bytes, (const void *)function, jump.size);
  }
  return cx_patch(&jump);
}

long cx_detour_keeping(uintptr_t function, uintptr_t replacement, uintptr_t original) {
  if (!(replacement = first_hop(function, replacement))) return -ENOMEM;
  struct cx_code moved = cx_move_prologue(cx_encode_jump(function, replacement));
  if (!moved.size) return 0;
  moved.address = original;
  long result = cx_patch(&moved);
  return result < 0 ? result : cx_detour(function, replacement, NULL);
}
