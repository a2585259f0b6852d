/* Moves the instructions that a detour overwrites. It knows only those that functions begin with.
 */
#include "libclosurex/seed/prologue.h"
#include "libclosurex/patch.h"

enum { NEAR_JUMP = 5, FAR_JUMP = 14, LONGEST_INSTRUCTION = 15, ALWAYS = -1 };

struct copy {
  size_t size;
  uint8_t code[CX_PROLOGUE_SIZE];
};

struct branch {
  size_t length; /* 0 for any other instruction */
  int condition;
  uintptr_t target;
};

/* From the ModR/M byte on. 0 if the operand depends on where the instruction lies. */
static size_t operand_length(const uint8_t *code) {
  int mode = code[0] >> 6, place = code[0] & 7;
  if (mode == 3) return 1;
  if (mode == 0 && place == 5) return 0;
  bool has_index = place == 4, has_no_base = has_index && mode == 0 && (code[1] & 7) == 5;
  return 1 + has_index + (mode == 2 || has_no_base ? 4 : mode);
}

/* 0 unless the instruction does the same anywhere. */
static size_t plain_length(const uint8_t *code) {
  if (cx_common(code, "\xf3\x0f\x1e\xfa", 4) == 4) return 4; /* endbr64 */
  if (code[0] == 0x90) return 1;                             /* nop */
  size_t at = code[0] == 0x64;                               /* %fs: */
  bool is_wide = (code[at] & 0xf8) == 0x48;
  at += (code[at] & 0xf0) == 0x40;
  uint8_t opcode = code[at++];
  if ((opcode & 0xf8) == 0x50) return at;                     /* push */
  if ((opcode & 0xf8) == 0xb8) return at + (is_wide ? 8 : 4); /* mov $NUMBER */
  size_t operand = operand_length(code + at);
  if (!operand) return 0;
  switch (opcode) {
  case 0x31: /* xor */
  case 0x85: /* test */
  case 0x89: /* mov */
  case 0x8b: return at + operand;
  case 0x81: return at + operand + 4; /* sub, cmp and the like, with a number */
  case 0x83: return at + operand + 1;
  default: return 0;
  }
}

static struct branch branch_at(const uint8_t *code) {
  struct branch branch = {.condition = ALWAYS};
  if (code[0] == 0xeb) branch.length = 2;
  if (code[0] == 0xe9) branch.length = NEAR_JUMP;
  if ((code[0] & 0xf0) == 0x70) branch = (struct branch){2, code[0] & 0xf, 0};
  if (code[0] == 0x0f && (code[1] & 0xf0) == 0x80) branch = (struct branch){6, code[1] & 0xf, 0};
  int32_t distance = code[1] - (code[1] & 0x80) * 2;
  if (branch.length > 2) cx_copy(&distance, code + branch.length - 4, sizeof distance);
  branch.target = (uintptr_t)code + branch.length + distance;
  return branch;
}

static void put(struct copy *copy, const void *bytes, size_t count) {
  cx_copy(copy->code + copy->size, bytes, count);
  copy->size += count;
}

/* No conditional jump reaches far, so the opposite one skips a jump that does. */
static void put_jump(struct copy *copy, int condition, uintptr_t target) {
  if (condition != ALWAYS) put(copy, (uint8_t[]){0x70 | (condition ^ 1), FAR_JUMP}, 2);
  put(copy, "\xff\x25\0\0\0\0", FAR_JUMP - sizeof target);
  put(copy, &target, sizeof target);
}

static bool move(struct cx_range lost, struct copy *copy) {
  uintptr_t at = lost.start;
  while (at < lost.end) {
    const uint8_t *code = (const uint8_t *)at;
    struct branch branch = branch_at(code);
    size_t length = branch.length ? branch.length : plain_length(code);
    if (!length || copy->size + LONGEST_INSTRUCTION + 1 + FAR_JUMP > sizeof copy->code ||
        (branch.length && branch.target >= lost.start && branch.target < lost.end))
      return false;
    if (branch.length)
      put_jump(copy, branch.condition, branch.target);
    else
      put(copy, code, length);
    if (branch.length && branch.condition == ALWAYS) return true;
    at += length;
  }
  put_jump(copy, ALWAYS, at);
  return true;
}

long cx_detour_keeping(uintptr_t function, uintptr_t replacement, uintptr_t original) {
  struct copy copy = {0};
  struct cx_detour detour;
  bool is_near = cx_encode_jump(copy.code, function, replacement);
  if (!move((struct cx_range){function, function + (is_near ? NEAR_JUMP : FAR_JUMP)}, &copy))
    return 0;
  long result = cx_patch_write(original, copy.code, copy.size);
  return result < 0 ? result : cx_detour(&detour, function, replacement);
}
