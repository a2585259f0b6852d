/* Writes machine code: jumps, moved prologues, and the stubs that lead system calls to the gate.
 *
 * All of it works in x16 and x17. A linker may use those between any two functions, so they are
 * free where one begins, and in all of one that never sets them. */
#include <errno.h>

#include "libclosurex/arch/cpu.h"

typedef uint32_t instruction;

#define JUMP 0x14000000U          /* b */
#define LOAD_NEARBY 0x58000000U   /* ldr Xt, label */
#define ADDRESS 0x10000000U       /* adr Xd, label */
#define IF_NOT_ZERO 0xb5000000U   /* cbnz Xt, label */
#define JUMP_TO_X16 0xd61f0200U   /* br x16 */
#define RETURN_TO_X16 0xd65f0200U /* ret x16, which needs no landing pad */
#define LANDING_PAD 0xd503245fU   /* bti c */
#define SIGN_RETURN 0xd503233fU   /* paciasp, which is a landing pad too */
#define IS(word, mask, value) (((word) & (mask)) == (value))

enum { WORD = sizeof(instruction), FAR_JUMP = 4 * WORD, X16 = 16, X17, LINK = 30 };
enum { NUMBER_IS_NEAR = 12, BRANCH_IS_NEAR = 32, MOST_NUMBER = 0xfff };

static instruction word_at(uintptr_t address) { return *(const instruction *)address; }

static void put(struct cx_code *code, instruction word) {
  cx_copy(code->bytes + code->size, &word, sizeof word);
  code->size += sizeof word;
}

static int64_t signed_field(instruction word, int lowest, int bits) {
  return (int64_t)((uint64_t)word << (64 - lowest - bits)) >> (64 - bits);
}

/* The field of 19 bits with which most instructions name a place so many words ahead. */
static instruction ahead(int64_t words) { return (words & 0x7ffff) << 5; }

static int64_t words_to(const struct cx_code *code, uintptr_t target) {
  return (int64_t)(target - code->address - code->size) / WORD;
}

static bool put_jump(struct cx_code *code, uintptr_t target) {
  int64_t words = words_to(code, target);
  put(code, JUMP | (words & 0x3ffffff));
  return words >= -CX_JUMP_REACH / WORD && words < CX_JUMP_REACH / WORD;
}

/* Loads a register, and then does `next`, which must not go on into the value. */
static void put_load(struct cx_code *code, unsigned to, uint64_t value, instruction next) {
  put(code, LOAD_NEARBY | ahead(2) | to);
  put(code, next);
  put(code, (instruction)value);
  put(code, value >> 32);
}

static void put_value(struct cx_code *code, unsigned to, uint64_t value) {
  put_load(code, to, value, JUMP | 3);
}

/* Where branch targets are checked, a function that has a landing pad must keep one. */
struct cx_code cx_encode_jump(uintptr_t at, uintptr_t target) {
  struct cx_code code = {.address = at};
  if (word_at(at) == LANDING_PAD || word_at(at) == SIGN_RETURN) put(&code, LANDING_PAD);
  if (put_jump(&code, target)) return code;
  code.size -= WORD;
  put_load(&code, X16, target, JUMP_TO_X16);
  return code;
}

/* ---- Kinds of instruction ---- */

/* Branches, and the system's instructions, among which are the hints and svc. */
static bool is_control(instruction word) { return IS(word, 0x1c000000, 0x14000000); }
static bool reads_system_register(instruction word) { return IS(word, 0xfff00000, 0xd5300000); }
static bool is_hint(instruction word) { return IS(word, 0xfffff01f, 0xd503201f); }
static bool jumps_to_register(instruction word) { return IS(word, 0xfe000000, 0xd6000000); }
static bool takes_address(instruction word) { return IS(word, 0x1f000000, ADDRESS); }
static bool loads_nearby(instruction word) { return IS(word, 0x3b000000, 0x18000000); }

/* Whether it does the same at any address, and then goes on. */
static bool is_movable(instruction word) {
  return is_control(word) ? reads_system_register(word)
                          : !takes_address(word) && !loads_nearby(word);
}

/* Errs towards yes: a store's register and a vector's count too. */
static bool may_set(instruction word, unsigned number) {
  bool is_pair = IS(word, 0x3e000000, 0x28000000);
  if (is_control(word) && !reads_system_register(word)) return false;
  return (word & 31) == number || (is_pair && (word >> 10 & 31) == number);
}

/* The N of `mov x8, #N`, or -1. */
static long number_loaded_by(instruction word) {
  return IS(word, 0x7fe0001f, 0x52800008) ? (long)(word >> 5 & 0xffff) : -1;
}

/* ---- Prologues ---- */

struct branch {
  uintptr_t target;     /* 0 for any other instruction */
  instruction opposite; /* of a conditional one, with no distance */
};

static struct branch branch_at(uintptr_t at) {
  instruction word = word_at(at);
  if (IS(word, 0x7c000000, JUMP)) /* b, bl */
    return (struct branch){at + signed_field(word, 0, 26) * WORD, 0};
  if (IS(word, 0xff000010, 0x54000000)) /* b.cond */
    return (struct branch){at + signed_field(word, 5, 19) * WORD, (word & ~ahead(-1)) ^ 1};
  if (IS(word, 0x7e000000, 0x34000000)) /* cbz, cbnz */
    return (struct branch){at + signed_field(word, 5, 19) * WORD, (word & ~ahead(-1)) ^ 1 << 24};
  if (IS(word, 0x7e000000, 0x36000000)) /* tbz, tbnz */
    return (struct branch){at + signed_field(word, 5, 14) * WORD,
                           (word & ~ahead(0x3fff)) ^ 1 << 24};
  return (struct branch){0};
}

static uintptr_t address_taken_at(uintptr_t at) {
  instruction word = word_at(at);
  int64_t distance = signed_field(word, 5, 19) * 4 + (word >> 29 & 3);
  return word >> 31 ? (at & -CX_LEAST_PAGE) + distance * CX_LEAST_PAGE : at + distance;
}

/* A function may be one instruction, with the next function just after it. */
bool cx_has_room_for(struct cx_code jump) {
  for (uintptr_t at = jump.address; at + WORD < jump.address + jump.size; at += WORD) {
    struct branch branch = branch_at(at);
    if (jumps_to_register(word_at(at)) || (branch.target && !branch.opposite) ||
        branch.target - jump.address < jump.size)
      return false;
  }
  return true;
}

struct cx_code cx_move_prologue(struct cx_code lost) {
  struct cx_code copy = {0};
  uintptr_t end = lost.address + lost.size;
  for (uintptr_t at = lost.address; at < end; at += WORD) {
    instruction word = word_at(at);
    struct branch branch = branch_at(at);
    bool is_call = branch.target && !branch.opposite && word >> 31;
    if (may_set(word, X16) || branch.target - lost.address < lost.size ||
        (is_call && at + WORD < end))
      return (struct cx_code){0};
    if (is_call) put_value(&copy, LINK, end);
    if (branch.opposite) put(&copy, branch.opposite | ahead(1 + FAR_JUMP / WORD));
    if (branch.target)
      put_load(&copy, X16, branch.target, RETURN_TO_X16);
    else if (takes_address(word))
      put_value(&copy, word & 31, address_taken_at(at));
    else if (is_movable(word) || is_hint(word))
      put(&copy, word);
    else
      return (struct cx_code){0};
    if (branch.target && !branch.opposite) return copy;
  }
  put_load(&copy, X16, end, RETURN_TO_X16);
  return copy;
}

/* A landing pad and a far jump displace five instructions. */
_Static_assert(CX_CODE_SIZE >= 5 * (WORD + FAR_JUMP) + WORD + FAR_JUMP, "room for a prologue");

/* ---- System call sites ---- */

/* A jump from elsewhere may bring another number, so this one only guides the choice of stub. */
static long likely_number(uintptr_t call) {
  for (int back = 1; back <= NUMBER_IS_NEAR; back++) {
    instruction word = word_at(call - (uintptr_t)back * WORD);
    if (may_set(word, 8)) return number_loaded_by(word);
    if (is_control(word) && !reads_system_register(word) && !is_hint(word)) break;
  }
  return -1;
}

/* From glibc 2.41, a program with one thread makes read, write, open and every other cancellable
 * call with one instruction that only branches lead to. The first of them is the usual way. */
static uintptr_t first_branch_to(uintptr_t call) {
  for (uintptr_t at = call - (uintptr_t)BRANCH_IS_NEAR * WORD; at < call; at += WORD)
    if (branch_at(at).target == call && branch_at(at).opposite) return at;
  return 0;
}

bool cx_find_site(struct cx_site *site, uintptr_t end) {
  for (site->call = (site->call + WORD) & -WORD; site->call + WORD <= end; site->call += WORD) {
    if (word_at(site->call) != CX_SYSCALL_CODE) continue;
    bool is_straight = is_movable(word_at(site->call - WORD));
    site->start = is_straight ? site->call - WORD : first_branch_to(site->call);
    site->number = is_straight ? likely_number(site->call) : -1;
    if (site->start) return true;
  }
  return false;
}

/* From glibc 2.41, one function tests whether the thread is cancelled and then makes any call. A
 * later cancellation takes effect only if its signal finds the thread inside that function. */
static bool tests_for_cancellation(uintptr_t at) {
  return word_at(at) == 0xb9400000 /* ldr w0, [x0] */ &&
         IS(word_at(at + WORD), 0xfff8001f, 0x37180000); /* tbnz w0, #3 */
}

bool cx_confirm_site(const struct cx_site *site, uintptr_t function, uintptr_t end) {
  if (tests_for_cancellation(function + (word_at(function) == LANDING_PAD ? WORD : 0)))
    return false;
  for (uintptr_t at = function; at < end; at += WORD)
    if (may_set(word_at(at), X16) || may_set(word_at(at), X17)) return false;
  return site->call < end;
}

/* The gate comes back to the next instruction or, if it has served the call, to the one after. */
static void put_way_to_gate(struct cx_code *stub, uintptr_t gate) {
  put(stub, ADDRESS | ahead(3) | X17);
  put(stub, LOAD_NEARBY | ahead(words_to(stub, gate)) | X16);
  put(stub, JUMP_TO_X16);
}

/* The call overwrites the first argument, which meanwhile is kept in x16. */
static bool put_retried_call(struct cx_code *stub, uintptr_t after, uintptr_t gate) {
  uintptr_t start = stub->address + stub->size;
  put_way_to_gate(stub, gate);
  put(stub, JUMP | 2);
  bool reaches = put_jump(stub, after);
  put(stub, 0xaa0003f0); /* mov x16, x0 */
  put(stub, CX_SYSCALL_CODE);
  put(stub, 0x91000011 | EINTR << 10); /* add x17, x0, #EINTR */
  put(stub, IF_NOT_ZERO | ahead(-4) | X17);
  put(stub, 0xaa1003e0); /* mov x0, x16 */
  return put_jump(stub, start) && reaches;
}

/* The `svc` stays where it is, for unwinders and for code that jumps straight to it. A retried call
 * has one of its own in the stub. */
struct cx_code cx_encode_stub(const struct cx_site *site, long retried, uintptr_t address,
                              uintptr_t gate) {
  enum { RETRIED_CALL = 11 }; /* words */
  struct cx_code stub = {.address = address};
  instruction opposite = branch_at(site->start).opposite;
  bool reaches = true;
  put(&stub, opposite ? opposite | ahead(2) : word_at(site->start));
  if (opposite) {
    put(&stub, JUMP | 2);
    reaches = put_jump(&stub, site->start + WORD);
  }
  if (retried >= 0 && retried <= MOST_NUMBER) {
    put(&stub, 0xd1000111 | (instruction)retried << 10); /* sub x17, x8, #NUMBER */
    put(&stub, IF_NOT_ZERO | ahead(1 + RETRIED_CALL) | X17);
    reaches &= put_retried_call(&stub, site->call + WORD, gate);
  }
  put_way_to_gate(&stub, gate);
  reaches &= put_jump(&stub, site->call) && put_jump(&stub, site->call + WORD);
  return reaches ? stub : (struct cx_code){0};
}

bool cx_loads_call_number(uintptr_t function, long number) {
  for (uintptr_t at = function; at < function + 64; at += WORD)
    if (number_loaded_by(word_at(at)) == number) return true;
  return false;
}

/* mrs from rndr and rndrrs. */
bool cx_may_draw_random_bits(const uint8_t *code, size_t size) {
  for (uintptr_t at = (uintptr_t)code; at + WORD <= (uintptr_t)code + size; at += WORD)
    if (IS(word_at(at), 0xffffffc0, 0xd53b2400)) return true;
  return false;
}

/* ---- Signal frames ---- */

void cx_frame_repeat_call(ucontext_t *frame, const struct cx_call *call) {
  CX_FRAME_ARG(frame, 0) = (long)call->arg[0];
  CX_FRAME_ARG(frame, 8) = call->number;
  CX_FRAME_PC(frame) -= CX_SYSCALL_LENGTH;
}

extern const char cx_second_trap[] __attribute__((visibility("hidden")));

/* A call that has come from the gate has its own address in x17, and nothing in x16. */
void cx_frame_divert(ucontext_t *frame, struct cx_diversion *room) {
  if (room) {
    *room = (struct cx_diversion){CX_FRAME_PC(frame),
                                  {CX_FRAME_ARG(frame, X16), CX_FRAME_ARG(frame, X17)}};
    CX_FRAME_ARG(frame, X17) = (long)cx_second_trap;
  }
  if (room || (uintptr_t)CX_FRAME_ARG(frame, X17) == CX_FRAME_PC(frame))
    CX_FRAME_PC(frame) = (uintptr_t)cx_gate;
}

/* The frame may still say that the gate has just jumped, and then a CPU that checks branch targets
 * would want a landing pad in the middle of libc. */
enum cx_return cx_frame_come_back(ucontext_t *frame, const struct cx_diversion *room) {
  enum { BRANCH_TYPE = 3 << 10 };
  uintptr_t past = CX_FRAME_PC(frame) - (uintptr_t)cx_second_trap;
  if (past > CX_SYSCALL_LENGTH) return CX_NOT_BACK;
  CX_FRAME_PC(frame) = room->call + past;
  frame->uc_mcontext.pstate &= ~BRANCH_TYPE;
  CX_FRAME_ARG(frame, X16) = (long)room->registers[0];
  CX_FRAME_ARG(frame, X17) = (long)room->registers[1];
  return past ? CX_BACK_SERVED : CX_BACK_UNSERVED;
}

void cx_frame_skip_call(ucontext_t *frame, long result) {
  if (CX_FRAME_PC(frame) == (uintptr_t)cx_gate) CX_FRAME_PC(frame) = CX_FRAME_ARG(frame, X17);
  CX_FRAME_PC(frame) += CX_SYSCALL_LENGTH;
  CX_FRAME_RESULT(frame) = result;
}

bool cx_can_enter_at_once(const ucontext_t *frame) {
  (void)frame;
  return false;
}
