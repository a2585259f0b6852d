// Two unrelated checks that fail through one path, which -DFAIL=FUNCTION chooses.
#include <stdlib.h>
#include <unistd.h>

#ifdef GLIB
#include <glib.h>
#endif

void stop_process(void) { abort(); }
void log_fatal(const char *text) { text ? stop_process() : (void)0; }
void check_failed(const char *text) { log_fatal(text); }

_Noreturn void leave(void) { abort(); }
_Noreturn void wind_up(void) { leave(); }
_Noreturn void give_up(const char *text) { wind_up(); }

// Nothing but the user can tell what these are for.
void step_three(void) { abort(); }
void step_two(void) { step_three(); }
void step_one(const char *text) { step_two(); }

void read_header(int byte) {
  if (byte == 'H') FAIL("bad header");
}

void read_table(int byte) {
  if (byte == 'T') FAIL("table too long");
}

int main(void) {
  char byte = 0;
  if (read(0, &byte, 1) != 1) return 0;
  read_header(byte);
  read_table(byte);
  return 0;
}
