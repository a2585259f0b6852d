// An ordinary command-line program, fuzzed as it is: a postfix calculator with one planted bug.
//
//   closurex-cc -o calculator calculator.c
//   afl-fuzz -i seeds -o out -- ./calculator @@
//
// It keeps state in globals, never closes its file and calls exit() from deep inside. None of that
// needs changing. Without `@@` it reads standard input, which works as well.

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { STACK_SIZE = 16 };

static unsigned long stack[STACK_SIZE];
static int depth;

static _Noreturn void fail(const char *message) {
  fprintf(stderr, "calculator: %s\n", message);
  exit(1);
}

static void push(unsigned long value) {
  if (depth == STACK_SIZE) fail("too many numbers");
  stack[depth++] = value;
}

static unsigned long pop(void) {
  if (depth == 0) fail("too few numbers");
  return stack[--depth];
}

static unsigned long apply(int symbol, unsigned long left, unsigned long right) {
  switch (symbol) {
  case '+': return left + right;
  case '-': return left - right;
  case '*': return left * right;
  case '/':
    if (right == 0) fail("division by zero");
    return left / right;
  case '%':
    assert(right != 0); // The planted bug: nothing has checked that.
    return left % right;
  default: fail("unknown operator");
  }
}

static unsigned long read_number(FILE *input, int c) {
  unsigned long value = 0;
  for (; isdigit(c); c = getc(input)) value = value * 10 + (unsigned long)(c - '0');
  ungetc(c, input);
  return value;
}

int main(int argc, char **argv) {
  FILE *input = argc > 1 ? fopen(argv[1], "r") : stdin;
  if (!input) fail("cannot open the input");

  for (int c; (c = getc(input)) != EOF;) {
    if (isdigit(c)) {
      push(read_number(input, c));
    } else if (!isspace(c)) {
      unsigned long right = pop();
      push(apply(c, pop(), right));
    }
  }
  printf("%lu\n", pop());
  return 0;
}
