/* Strings without libc. */
#include <errno.h>

#include "libclosurex/base/text.h"

size_t cx_length(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

const char *cx_after(const char *text, const char *prefix) {
  for (; *prefix; text++, prefix++)
    if (*text != *prefix) return NULL;
  return text;
}

bool cx_equal(const char *left, const char *right) {
  const char *rest = cx_after(left, right);
  return rest && !*rest;
}

const char *cx_find(const char *text, const char *part) {
  for (; *text; text++)
    if (cx_after(text, part)) return text;
  return NULL;
}

const char *cx_variable(char *const *environment, const char *name) {
  for (; *environment; environment++) {
    const char *rest = cx_after(*environment, name);
    if (rest && *rest == '=') return rest + 1;
  }
  return NULL;
}

uint64_t cx_parse(const char **text, unsigned base) {
  const char *at = *text;
  uint64_t value = 0;
  while (*at == ' ' || *at == '\t') at++;
  for (;; at++) {
    if (*at >= '0' && *at <= '9')
      value = value * base + (*at - '0');
    else if (base == 16 && *at >= 'a' && *at <= 'f')
      value = value * base + (*at - 'a' + 10);
    else
      break;
  }
  *text = at;
  return value;
}

struct cursor {
  char *at, *last;
};

static void put(struct cursor *out, char letter) {
  if (out->at < out->last) *out->at++ = letter;
}

static void put_number(struct cursor *out, uint64_t value, unsigned base) {
  char digits[20];
  size_t count = 0;
  do digits[count++] = "0123456789abcdef"[value % base];
  while (value /= base);
  while (count) put(out, digits[--count]);
}

void cx_append_list(char *buffer, size_t size, const char *format, va_list arguments) {
  struct cursor out = {buffer + cx_length(buffer), buffer + size - 1};
  for (; *format; format++) {
    if (*format != '%') {
      put(&out, *format);
    } else if (*++format == 's') {
      for (const char *text = va_arg(arguments, const char *); *text; text++) put(&out, *text);
    } else {
      long value = *format == 'l' ? va_arg(arguments, long) : va_arg(arguments, int);
      if (*format == 'l') format++;
      bool negative = *format == 'd' && value < 0;
      if (negative) put(&out, '-');
      put_number(&out, negative ? -(uint64_t)value : (uint64_t)value, *format == 'x' ? 16 : 10);
    }
  }
  *out.at = '\0';
}

void cx_append(char *buffer, size_t size, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  cx_append_list(buffer, size, format, arguments);
  va_end(arguments);
}

const char *cx_error_text(long result) {
  switch (-result) {
  case EPERM:
  case EACCES: return "not permitted";
  case ENOENT: return "not found";
  case ENOSYS:
  case EINVAL:
  case ENOTTY:
  case EOPNOTSUPP: return "not supported";
  case EBUSY: return "already in use";
  case ENOMEM: return "out of memory";
  case EAGAIN: return "too many processes";
  case EMFILE:
  case EBADF: return "out of descriptors";
  case EFBIG: return "over the file size limit";
  case EROFS: return "read-only file system";
  case EIO: return "damaged or unreadable";
  case ENOTEMPTY: return "the folder is not empty";
  case EISDIR: return "a folder is in its place";
  case ENOTDIR: return "not a folder";
  case ENAMETOOLONG: return "too long a path";
  case EDQUOT:
  case ENOSPC: return "out of disk space";
  default: return "failed";
  }
}
