/* The instrumented library that worst.c loads. */
int count(void) {
  static int calls;
  return ++calls;
}
