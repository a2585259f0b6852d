// The library half of the project. It leaves a global changed and a block allocated.

#include <stdlib.h>
#include <string.h>

int calls;
char *last_text;

int count(const char *text) {
  calls++;
  last_text = strcpy(malloc(strlen(text) + 1), text);
  int found = 0;
  for (const char *letter = last_text; *letter; letter++)
    if (*letter == 'a') found++;
  return found;
}
