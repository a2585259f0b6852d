// Loads the project's library with dlopen, after the fork server has started.

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  char text[64] = "";
  if (read(0, text, sizeof text - 1) < 0) return 1;
  void *plugin = dlopen("libcount.so", RTLD_NOW);
  if (!plugin) return 2;
  int found = ((int (*)(const char *))dlsym(plugin, "count"))(text);
  printf("call %d: %d\n", *(int *)dlsym(plugin, "calls"), found);
  return 0;
}
