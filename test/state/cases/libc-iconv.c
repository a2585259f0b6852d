// Converters work on every run although libc loads modules for them, and shift state starts over.
//
// inputs: 'caf\xe9' '\xa4'
// expect: in-place
#include <iconv.h>
#include <stdio.h>

static void convert(iconv_t converter, char *text, size_t size) {
  char result[64], *end = result;
  size_t room = sizeof result;
  iconv(converter, &text, &size, &end, &room);
  for (char *p = result; p < end; p++) printf("%02hhx", *p);
  putchar('\n');
}

static iconv_t early;

__attribute__((constructor)) static void set_up(void) {
  early = iconv_open("UTF-16", "ISO-8859-1");
}

int main(void) {
  char text[16];
  size_t size = fread(text, 1, sizeof text, stdin);
  convert(early, text, size); // Only the first conversion writes a byte order mark.
  convert(iconv_open("UTF-8", "ISO-8859-15"), text, size);
  return 0;
}
