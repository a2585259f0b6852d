/* Stands between AFL++'s libFuzzer driver and the harness. Before 4.06c the driver keeps the
 * coverage of an input that the harness has rejected, which so gets into the queue. And with
 * no fuzzer it has no loop, by which warm-up inputs could reach the harness. */
#include "afl-plugin/runtime/afl/afl.h"

typedef int harness_function(const uint8_t *data, size_t size);
typedef int driver_function(int *argc, char ***argv, harness_function *harness);
extern driver_function LLVMFuzzerRunDriver __attribute__((weak));

enum { REJECTED = -1 };

static harness_function *harness, *stand_in;
static bool (*give_warm_up)(struct bytes *input);

static int heed_rejection(const uint8_t *data, size_t size) {
  int result = harness(data, size);
  if (result != REJECTED) return result;
  cx_zero(__afl_area_ptr, __afl_map_size);
  __afl_area_ptr[0] = 1;
  return 0; /* or a newer driver would do the same again */
}

__attribute__((noinline)) static void run_warm_ups(void) {
  for (struct bytes input; give_warm_up(&input);) harness(input.start, input.size);
}

/* It ends in a jump, so a crash has the same stack as without a warm-up. */
static int warm_up_first(const uint8_t *data, size_t size) {
  run_warm_ups();
  return harness(data, size);
}

__attribute__((naked)) static int original_driver(int *argc, char ***argv,
                                                  harness_function *given) {
  CX_ROOM_FOR_CODE;
}

static int run_driver(int *argc, char ***argv, harness_function *given) {
  driver_function *volatile original = original_driver; /* its code is written later */
  harness = given;
  return original(argc, argv, stand_in);
}

static void stand_between(harness_function *function) {
  stand_in = function;
  if (LLVMFuzzerRunDriver)
    cx_detour_keeping((uintptr_t)LLVMFuzzerRunDriver, (uintptr_t)run_driver,
                      (uintptr_t)original_driver);
}

void fuzzer_heed_rejections(void) { stand_between(heed_rejection); }

void fuzzer_replay_driver(bool (*give_next)(struct bytes *input)) {
  give_warm_up = give_next;
  stand_between(warm_up_first);
}
