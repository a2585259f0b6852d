/* Changing the process's code in memory. */
#include "libclosurex/patch.h"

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
  if (result < 0) return result;
  cx_copy((void *)address, bytes, size);
  return cx_sys(mprotect, start, length, PROT_READ | PROT_EXEC);
}

bool cx_encode_jump(uint8_t *code, uintptr_t at, uintptr_t target) {
  int64_t distance = (int64_t)(target - (at + 5));
  int32_t near = (int32_t)distance;
  code[0] = 0xe9;
  cx_copy(code + 1, &near, sizeof near);
  return near == distance;
}

long cx_detour(struct cx_detour *detour, uintptr_t function, uintptr_t replacement) {
  uint8_t code[sizeof detour->original] = {0};
  detour->address = function;
  detour->size = 5;
  if (!cx_encode_jump(code, function, replacement)) {
    static const uint8_t far_jump[] = {0xff, 0x25, 0, 0, 0, 0}; /* jmp *0(%rip) */
    cx_copy(code, far_jump, sizeof far_jump);
    cx_copy(code + sizeof far_jump, &replacement, sizeof replacement);
    detour->size = sizeof code;
  }
  cx_copy(detour->original, (const void *)function, detour->size);
  return cx_patch_write(function, code, detour->size);
}

long cx_detour_undo(const struct cx_detour *detour) {
  return cx_patch_write(detour->address, detour->original, detour->size);
}
