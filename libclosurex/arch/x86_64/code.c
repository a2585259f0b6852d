/* Writes machine code: jumps, moved prologues, and the stubs that lead system calls to the gate. */
#include <errno.h>

#include "libclosurex/arch/x86_64/decode.h"
#include "libclosurex/arch/x86_64/frame.h"

enum {
  FAR_JUMP = 14,
  LONGEST_INSTRUCTION = 15,
  READ_LENGTH = 11,
  OLD_READ_LENGTH = 12,
  ALWAYS = -1
};

static void put(struct cx_code *code, const void *bytes, size_t count) {
  cx_copy(code->bytes + code->size, bytes, count);
  code->size += count;
}

/* The distance to `target` from the instruction's end, which is `after` bytes further. */
static bool put_distance(struct cx_code *code, uintptr_t target, size_t after) {
  int64_t distance = (int64_t)(target - (code->address + code->size + sizeof(int32_t) + after));
  put(code, &distance, sizeof(int32_t));
  return distance == (int32_t)distance;
}

#define PUT_RELATIVE(code, opcode, target, after)                                                  \
  (put(code, opcode, sizeof(opcode) - 1), put_distance(code, target, after))

/* No conditional jump reaches far, so the opposite one skips a jump that does. */
static void put_far_jump(struct cx_code *code, int condition, uintptr_t target) {
  if (condition != ALWAYS) put(code, (uint8_t[]){0x70 | (condition ^ 1), FAR_JUMP}, 2);
  put(code, "\xff\x25\0\0\0\0", FAR_JUMP - sizeof target);
  put(code, &target, sizeof target);
}

struct cx_code cx_encode_jump(uintptr_t at, uintptr_t target) {
  struct cx_code code = {.address = at};
  if (PUT_RELATIVE(&code, "\xe9", target, 0)) return code;
  code.size = 0;
  put_far_jump(&code, ALWAYS, target);
  return code;
}

/* ---- Prologues ---- */

struct branch {
  uintptr_t target; /* 0 for any other instruction */
  int condition;
};

static struct branch branch_at(const uint8_t *code, size_t length) {
  struct branch branch = {.condition = ALWAYS};
  if ((code[0] & 0xf0) == 0x70) branch.condition = code[0] & 0xf;
  if (code[0] == 0x0f && (code[1] & 0xf0) == 0x80) branch.condition = code[1] & 0xf;
  if (branch.condition == ALWAYS && code[0] != 0xeb && code[0] != 0xe9) return branch;
  int32_t distance = code[1] - (code[1] & 0x80) * 2;
  if (length > 2) cx_copy(&distance, code + length - 4, sizeof distance);
  branch.target = (uintptr_t)code + length + distance;
  return branch;
}

/* Compilers align functions to more than a far jump's length. */
bool cx_has_room_for(struct cx_code jump) { return jump.size <= FAR_JUMP; }

struct cx_code cx_move_prologue(struct cx_code lost) {
  struct cx_code copy = {0};
  const uint8_t *at = (const uint8_t *)lost.address;
  while ((uintptr_t)at < lost.address + lost.size) {
    struct cx_instruction next = cx_decode(at);
    struct branch branch = branch_at(at, next.length);
    if (!next.length || copy.size + LONGEST_INSTRUCTION + 1 + FAR_JUMP > sizeof copy.bytes ||
        (branch.target ? branch.target - lost.address < lost.size : next.is_relative))
      return (struct cx_code){0};
    if (branch.target)
      put_far_jump(&copy, branch.condition, branch.target);
    else
      put(&copy, at, next.length);
    if (branch.target && branch.condition == ALWAYS) return copy;
    at += next.length;
  }
  put_far_jump(&copy, ALWAYS, (uintptr_t)at);
  return copy;
}

/* ---- System call sites ---- */

#define STARTS_WITH(code, bytes) (cx_common(code, bytes, sizeof(bytes) - 1) == sizeof(bytes) - 1)

#define NUMBER_FROM_STACK "\x48\x8b\x44\x24" /* mov n(%rsp), %rax */

/* From `load`, the last instruction that a jump can replace, if all up to the call can be moved. */
static uintptr_t last_long_instruction(uintptr_t load, uintptr_t call) {
  uintptr_t at = load, last = 0;
  for (struct cx_instruction next; at < call; at += next.length) {
    next = cx_decode((const uint8_t *)at);
    if (!next.length || next.is_relative || *(const uint16_t *)at == CX_SYSCALL_CODE) return 0;
    if (next.length >= CX_NEAR_JUMP) last = at;
  }
  return at == call ? last : 0;
}

/* mov $NUMBER, %eax; and then some more work. */
static bool match_early_number(struct cx_site *site) {
  enum { FARTHEST = 40, MOST_MOVED = 18 };
  for (uintptr_t load = site->call - CX_NEAR_JUMP; load >= site->call - FARTHEST; load--) {
    const uint8_t *code = (const uint8_t *)load;
    uintptr_t start = code[0] == 0xb8 && code[2] < 2 && !code[3] && !code[4]
                          ? last_long_instruction(load, site->call)
                          : 0;
    if (site->call - start > MOST_MOVED) continue;
    *site = (struct cx_site){start, site->call, code[1] | code[2] << 8, .runs_once = true};
    return true;
  }
  return false;
}

static bool match_site(struct cx_site *site) {
  const uint8_t *call = (const uint8_t *)site->call, *code = call - CX_NEAR_JUMP;
  site->start = (uintptr_t)code;
  site->number = -1;
  site->runs_once = false;
  /* cmpb $0, single_threaded(%rip); je ...; xor %eax, %eax */
  if (STARTS_WITH(call - READ_LENGTH, "\x80\x3d") && STARTS_WITH(code, "\x00\x74") &&
      STARTS_WITH(call - 2, "\x31\xc0")) {
    site->start = site->call - READ_LENGTH;
    site->number = SYS_read;
  } else if (STARTS_WITH(call - OLD_READ_LENGTH, "\x64\x8b\x04\x25\x18\0\0\0\x85\xc0\x75")) {
    /* In older glibcs: mov %fs:multiple_threads, %eax; test %eax, %eax; jne ... */
    site->start = site->call - OLD_READ_LENGTH;
    site->number = SYS_read;
  } else if (code[0] == 0xb8 && !code[3] && !code[4]) { /* mov $NUMBER, %eax */
    site->number = code[1] | code[2] << 8;
  } else if (code[-2] == 0xb8 &&
             STARTS_WITH(call - 4, "\x00\x00\x31\xff")) { /* then xor %edi, %edi */
    site->start -= 2;
    site->number = code[-1] | code[0] << 8;
  }
  return site->number >= 0 || STARTS_WITH(code, NUMBER_FROM_STACK) ||
         STARTS_WITH(code, "\x4c\x8b\x4c\x24\x08") || /* the end of syscall() */
         STARTS_WITH(code, "\xbf\x9c\xff\xff\xff") || /* mov $AT_FDCWD, %edi */
         (code[0] == 0xbe && code[2] == 'T') ||       /* mov $TERMINAL_IOCTL, %esi */
         match_early_number(site);
}

bool cx_find_site(struct cx_site *site, uintptr_t end) {
  while (++site->call + CX_SYSCALL_LENGTH <= end) {
    const uint8_t *call = (const uint8_t *)site->call;
    if (call[1] == 0x05 && call[0] == 0x0f && match_site(site)) return true;
  }
  return false;
}

bool cx_confirm_site(const struct cx_site *site, uintptr_t function, uintptr_t end) {
  size_t length = 1;
  for (; function < site->start && length; function += length)
    length = cx_decode((const uint8_t *)function).length;
  return function == site->start && site->call < end;
}

static bool put_read_preamble(struct cx_code *stub, const uint8_t *call) {
  int32_t distance = 0;
  cx_copy(&distance, call - READ_LENGTH + 2, sizeof distance);
  bool reaches = PUT_RELATIVE(stub, "\x80\x3d", (uintptr_t)(call - 4 + distance), 1);
  put(stub, "", 1);
  reaches &= PUT_RELATIVE(stub, "\x0f\x84", (uintptr_t)(call - 2 + (int8_t)call[-3]), 0);
  put(stub, call - 2, 2);
  return reaches;
}

static bool put_old_read_preamble(struct cx_code *stub, const uint8_t *call) {
  put(stub, call - OLD_READ_LENGTH, OLD_READ_LENGTH - 2);
  return PUT_RELATIVE(stub, "\x0f\x85", (uintptr_t)(call + (int8_t)call[-1]), 0);
}

enum { TO_THE_GATE = 13, RETRY = 7 }; /* lengths */

/* lea onward, %rcx; jmp *gate */
static bool put_way_to_gate(struct cx_code *stub, uintptr_t onward, uintptr_t gate) {
  return PUT_RELATIVE(stub, "\x48\x8d\x0d", onward, 0) && PUT_RELATIVE(stub, "\xff\x25", gate, 0);
}

/* The `syscall` stays where it is, for unwinders and for code that jumps straight to it. A retried
 * call has one of its own in the stub, which must load the number again. */
struct cx_code cx_encode_stub(const struct cx_site *site, long retried, uintptr_t address,
                              uintptr_t gate) {
  struct cx_code stub = {.address = address};
  bool reaches = true;
  size_t preamble = !site->runs_once ? site->call - site->start : 0;
  if (preamble == READ_LENGTH)
    reaches = put_read_preamble(&stub, (const uint8_t *)site->call);
  else if (preamble == OLD_READ_LENGTH)
    reaches = put_old_read_preamble(&stub, (const uint8_t *)site->call);
  else
    put(&stub, (const void *)site->start, site->call - site->start);
  if (site->number < 0 && !STARTS_WITH((const void *)site->start, NUMBER_FROM_STACK)) retried = -1;
  if (site->number < 0 && retried >= 0) { /* cmp $NUMBER, %eax; je past the plain way */
    put(&stub, "\x3d", 1);
    put(&stub, &retried, sizeof(int32_t));
    put(&stub, (uint8_t[]){0x74, TO_THE_GATE}, 2);
  }
  if (site->number < 0 || retried < 0) reaches &= put_way_to_gate(&stub, site->call, gate);
  if (retried >= 0) { /* syscall; cmp $-EINTR, %eax; je stub; jmp back */
    reaches &= put_way_to_gate(&stub, address + stub.size + TO_THE_GATE, gate);
    put(&stub, (uint8_t[RETRY]){0x0f, 0x05, 0x83, 0xf8, -EINTR, 0x74, -(stub.size + RETRY)}, RETRY);
    reaches &= PUT_RELATIVE(&stub, "\xe9", site->call + CX_SYSCALL_LENGTH, 0);
  }
  return reaches ? stub : (struct cx_code){0};
}

bool cx_loads_call_number(uintptr_t function, long number) {
  for (uintptr_t at = function; at < function + 32; at++)
    if (cx_common((const void *)at, &number, sizeof(int32_t)) == sizeof(int32_t)) return true;
  return false;
}

/* A call or a jump of such a distance backwards, which large programs often have by chance. */
static bool is_distance(const uint8_t *at) {
  return (at[-1] == 0xe8 || at[-1] == 0xe9) && at[3] == 0xff;
}

/* rdrand and rdseed. */
bool cx_may_draw_random_bits(const uint8_t *code, size_t size) {
  for (const uint8_t *at = code; at + 3 <= code + size; at++)
    if (at[1] == 0xc7 && at[0] == 0x0f && at[2] >= 0xf0 &&
        (at == code || at + 3 == code + size || !is_distance(at)))
      return true;
  return false;
}

/* ---- Signal frames ---- */

void cx_frame_repeat_call(ucontext_t *frame, const struct cx_call *call) {
  CX_FRAME_RESULT(frame) = call->number;
  CX_FRAME_PC(frame) -= CX_SYSCALL_LENGTH;
}

/* The instruction itself changes the registers that the gate needs. */
void cx_frame_divert(ucontext_t *frame, struct cx_diversion *room) {
  (void)room;
  frame->uc_mcontext.gregs[REG_RCX] = (greg_t)CX_FRAME_PC(frame);
  CX_FRAME_PC(frame) = (uintptr_t)cx_gate;
}

enum cx_return cx_frame_come_back(ucontext_t *frame, const struct cx_diversion *room) {
  (void)frame, (void)room;
  return CX_NOT_BACK;
}

void cx_frame_skip_call(ucontext_t *frame, long result) {
  if (CX_FRAME_PC(frame) == (uintptr_t)cx_gate)
    CX_FRAME_PC(frame) = frame->uc_mcontext.gregs[REG_RCX];
  CX_FRAME_PC(frame) += CX_SYSCALL_LENGTH;
  CX_FRAME_RESULT(frame) = result;
}

_Static_assert(offsetof(ucontext_t, uc_mcontext.gregs) == CX_FRAME_REGISTERS, "frame.h");
_Static_assert(offsetof(ucontext_t, uc_mcontext.fpregs) == CX_FRAME_FPU, "frame.h");

/* A jump needs a register, and a system call leaves its return address in this one. */
bool cx_can_enter_at_once(const ucontext_t *frame) {
  const uint32_t *fpu = (const uint32_t *)frame->uc_mcontext.fpregs;
  uintptr_t pc = CX_FRAME_PC(frame), after_call = frame->uc_mcontext.gregs[REG_RCX];
  /* Next to a system call, which changes %r11, that register holds nothing. */
  bool is_at_call =
      pc == (uintptr_t)cx_gate ||
      ((after_call == pc || after_call == pc + CX_SYSCALL_LENGTH) && cx_is_after_call(after_call));
  return is_at_call && fpu && fpu[CX_FPU_FEATURES / sizeof *fpu - 2] == FP_XSTATE_MAGIC1;
}
