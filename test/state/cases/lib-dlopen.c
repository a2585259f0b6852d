// A library loaded during one run is not loaded in the next, and starts fresh when loaded again.
//
// inputs: keep close skip
// expect: in-place
// library: dlopen
#include <dlfcn.h>
#include <stdio.h>

#ifdef LIBRARY
static int calls;

__attribute__((constructor)) static void load(void) { puts("loading"); }
__attribute__((destructor)) static void unload(void) { puts("unloading"); }

int count(void) { return calls++; }
#else
int main(void) {
  int c = getchar();
  printf("already loaded %d\n", dlopen("./libcase.so", RTLD_NOW | RTLD_NOLOAD) != NULL);
  if (c == 's') return 0;
  void *library = dlopen("./libcase.so", RTLD_NOW);
  int (*count)(void) = dlsym(library, "count");
  printf("%d\n", count());
  if (c == 'c') dlclose(library);
  return 0;
}
#endif
