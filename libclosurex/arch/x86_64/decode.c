/* An instruction is prefixes, an opcode, perhaps an operand (ModR/M), and perhaps a number. */
#include "libclosurex/arch/x86_64/decode.h"

/* What follows each opcode:
 *   .  nothing      m  an operand      p  (a prefix)      x  (no instruction)
 *   b  one byte     w  two bytes       e  three bytes     o  an address
 *   z  two or four bytes, by the prefixes                 v  the same, or eight
 *   B, Z  an operand, then b or z      t  an operand, and a number if it is a test
 *   s, j  a distance of one or four bytes */
static const char plain[] = "mmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxxmmmmbzpxmmmmbzpxmmmmbzpxmmmmbzpx"
                            "pppppppppppppppp................xxxmppppzZbB....ssssssssssssssss"
                            "BZxBmmmmmmmmmmmm..........x.....oooo....bz......bbbbbbbbvvvvvvvv"
                            "BBw.xxBZe.w..bx.mmmmxxx.mmmmmmmmssssbbbbjjxs....p.pp..tt......mm";
static const char after_0f[] = "mmmmx.....x.xm.Bmmmmmmmmmmmmmmmmmmmmxxxxmmmmmmmm......x.xxxxxxxx"
                               "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
                               "jjjjjjjjjjjjjjjjmmmmmmmmmmmmmmmm...mBmxx...mBmmmmmmmmmmmmmBmmmmm"
                               "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";
_Static_assert(sizeof plain == 257 && sizeof after_0f == 257, "a letter for each opcode");

/* Moves past the opcode, with any escape or vector prefix, and returns its letter. */
static char read_opcode(const uint8_t **code) {
  const uint8_t *at = *code;
  int map = 0, skipped = 0;
  switch (at[0]) {
  case 0x0f:
    map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
    skipped = map == 1 ? 1 : 2;
    break;
  case 0xc5: map = 1, skipped = 2; break;
  case 0xc4: map = at[1] & 0x1f, skipped = 3; break;
  case 0x62: map = at[1] & 7, skipped = 4; break;
  default: break;
  }
  *code += skipped + 1;
  return (char)(map == 0 ? plain[*at] : map == 1 ? after_0f[at[skipped]] : map == 3 ? 'B' : 'm');
}

static size_t operand_length(const uint8_t *code) {
  int mode = code[0] >> 6, place = code[0] & 7;
  if (mode == 3) return 1;
  bool has_index = place == 4, has_no_base = mode == 0 && (has_index ? code[1] & 7 : place) == 5;
  return 1 + has_index + (mode == 2 || has_no_base ? 4 : mode);
}

struct cx_instruction cx_decode(const uint8_t *code) {
  const uint8_t *at = code;
  size_t number = 4, address = 8;
  bool is_wide = false;
  for (; plain[*at] == 'p'; at++) {
    if (*at == 0x66) number = 2;
    if (*at == 0x67) address = 4;
    is_wide = (*at & 0xf8) == 0x48;
  }
  if (is_wide) number = 4;
  char form = read_opcode(&at);
  if (form == 't') form = (char)(*at & 0x30 ? 'm' : at[-1] & 1 ? 'Z' : 'B');
  bool has_operand = form == 'm' || form == 'B' || form == 'Z';
  bool is_relative = has_operand ? (*at & 0xc7) == 5 : form == 's' || form == 'j';
  if (has_operand) at += operand_length(at);
  switch (form) {
  case 'b':
  case 'B':
  case 's': at += 1; break;
  case 'w': at += 2; break;
  case 'e': at += 3; break;
  case 'j': at += 4; break;
  case 'o': at += address; break;
  case 'z':
  case 'Z': at += number; break;
  case 'v': at += is_wide ? 8 : number; break;
  case 'x': at = code; break;
  default: break;
  }
  return (struct cx_instruction){at - code, is_relative};
}
