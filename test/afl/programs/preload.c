// A library for AFL_PRELOAD, with state of its own.

int preloaded_calls(void) {
  static int calls;
  return ++calls;
}
