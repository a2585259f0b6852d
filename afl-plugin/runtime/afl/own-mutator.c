/* The harness's side of common/own-mutator.h: a process that only mutates. */
#include "afl-plugin/common/own-mutator.h"
#include "afl-plugin/runtime/afl/afl.h"

extern mutate_function LLVMFuzzerCustomMutator __attribute__((weak));
extern cross_over_function LLVMFuzzerCustomCrossOver __attribute__((weak));
extern size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most) __attribute__((weak));
extern void __msan_unpoison(const void *memory, size_t size) __attribute__((weak));
extern void __msan_unpoison_param(size_t count) __attribute__((weak));

static mutate_function *mutate = LLVMFuzzerCustomMutator;
static cross_over_function *cross_over = LLVMFuzzerCustomCrossOver;

bool own_mutator_exists(void) { return mutate || cross_over; }

void own_mutator_set(mutate_function *mutator, cross_over_function *crosser) {
  mutate = mutator;
  cross_over = crosser;
}

static void receive(void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    long count = cx_sys(read, MUTATOR_FD, (char *)bytes + done, size - done);
    if (count <= 0 && count != -EINTR) cx_exit_now(0);
    done += CX_MAX(count, 0);
  }
  if (__msan_unpoison) __msan_unpoison(bytes, size);
}

static void transmit(struct mutator_message message, const uint8_t *bytes) {
  struct {
    const void *start;
    size_t size;
  } parts[] = {{&message, sizeof message}, {bytes, message.size}};
  /* In one call as a rule, so that the other side wakes once. */
  long written = cx_sys(writev, MUTATOR_FD, parts, CX_COUNT(parts));
  size_t sent = CX_MAX(written, 0);
  for (size_t i = 0; i < CX_COUNT(parts); i++) {
    size_t done = CX_MIN(sent, parts[i].size);
    sent -= done;
    if (!cx_write_all(MUTATOR_FD, (const char *)parts[i].start + done, parts[i].size - done))
      cx_exit_now(1);
  }
}

static size_t built_in(uint8_t *data, size_t size, size_t most) {
  most = CX_MIN(most, (size_t)MUTATOR_CAPACITY);
  struct mutator_message message = {MUTATOR_BUILT_IN, .size = CX_MIN(size, most), .most = most};
  transmit(message, data);
  receive(&message, sizeof message);
  receive(data, message.size);
  return message.size;
}

static uint8_t *map_buffer(void) {
  long buffer = cx_sys(mmap, NULL, MUTATOR_CAPACITY, CX_READ_WRITE, CX_ANONYMOUS, -1, 0);
  if (cx_failed(buffer)) cx_exit_now(1);
  return (uint8_t *)buffer;
}

static _Noreturn void serve(void) {
  uint8_t *data = map_buffer(), *other = map_buffer(), *child = map_buffer();
  /* The driver's does nothing. */
  if (LLVMFuzzerMutate) cx_detour((uintptr_t)LLVMFuzzerMutate, (uintptr_t)built_in, NULL);
  uint32_t abilities = !!mutate << MUTATOR_MUTATE | !!cross_over << MUTATOR_CROSS_OVER;
  transmit((struct mutator_message){MUTATOR_HELLO, .seed = abilities}, NULL);
  for (;;) {
    struct mutator_message asked = {0};
    receive(&asked, sizeof asked);
    receive(data, asked.size);
    receive(other, asked.other_size);
    if (__msan_unpoison_param) __msan_unpoison_param(7);
    bool crosses = asked.kind == MUTATOR_CROSS_OVER;
    size_t size = crosses ? cross_over(data, asked.size, other, asked.other_size, child, asked.most,
                                       asked.seed)
                          : mutate(data, asked.size, asked.most, asked.seed);
    transmit((struct mutator_message){MUTATOR_RESULT, .size = CX_MIN(size, asked.most)},
             crosses ? child : data);
  }
}

/* A harness has been set up by the time that it reaches either. */
bool own_mutator_prepare(char **environment) {
  if (!cx_variable(environment, MUTATOR_VARIABLE)) return false;
  cx_detour((uintptr_t)__afl_manual_init, (uintptr_t)serve, NULL);
  cx_detour((uintptr_t)__afl_persistent_loop, (uintptr_t)serve, NULL);
  return true;
}
