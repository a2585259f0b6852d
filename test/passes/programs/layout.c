// Globals of many kinds. With an argument, it writes just past the one that the argument names.

#include <string.h>

#ifdef WITHOUT_KEPT
#define KEEP
#else
#define KEEP __attribute__((annotate("closurex.keep")))
#endif

char g_zero[3];
static char g_local[17];
long g_set = 1;
static short g_local_set[5] = {1};
char g_big[100];
char g_aligned __attribute__((aligned(64)));
const char *g_pointer = "text";
char g_last[2] = "a";
#ifdef __cplusplus
#define INLINE inline
#else
#define INLINE
#endif

KEEP INLINE char kept_zero[5];
KEEP int kept_set = 7;

int main(int argc, char **argv) {
  static char g_inner[9];
  char *volatile escaped[] = {g_local, (char *)g_local_set, g_inner};
  if (argc > 1 && strcmp(argv[1], "gathered") == 0) escaped[0][sizeof g_local] = 1;
  if (argc > 1 && strcmp(argv[1], "kept") == 0) (escaped[0] = kept_zero, escaped[0])[5] = 1;
  return kept_set + kept_zero[0];
}
