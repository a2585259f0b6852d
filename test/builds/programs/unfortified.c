// What a fortified build of AFL++'s runtime takes from glibc, so that it links with musl.
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WITH_ARGUMENTS(call)                                                                       \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  int length = call;                                                                               \
  va_end(arguments);                                                                               \
  return length

int __printf_chk(int level, const char *format, ...) { WITH_ARGUMENTS(vprintf(format, arguments)); }

int __fprintf_chk(FILE *file, int level, const char *format, ...) {
  WITH_ARGUMENTS(vfprintf(file, format, arguments));
}

int __snprintf_chk(char *text, size_t size, int level, size_t room, const char *format, ...) {
  WITH_ARGUMENTS(vsnprintf(text, size, format, arguments));
}

int __vprintf_chk(int level, const char *format, va_list arguments) {
  return vprintf(format, arguments);
}

int __vfprintf_chk(FILE *file, int level, const char *format, va_list arguments) {
  return vfprintf(file, format, arguments);
}

int __vsnprintf_chk(char *text, size_t size, int level, size_t room, const char *format,
                    va_list arguments) {
  return vsnprintf(text, size, format, arguments);
}

ssize_t __read_chk(int fd, void *bytes, size_t size, size_t room) { return read(fd, bytes, size); }

int __open_2(const char *path, int flags) { return open(path, flags); }

long __isoc23_strtol(const char *text, char **end, int base) { return strtol(text, end, base); }

unsigned long __isoc23_strtoul(const char *text, char **end, int base) {
  return strtoul(text, end, base);
}

int backtrace(void **frames, int most) { return 0; }
