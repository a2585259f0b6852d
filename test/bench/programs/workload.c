/* usage: workload MEBIBYTES FILE
 * Fills that much heap during start-up, then does what the file's first word says:
 * "dirty" writes to every page of it, "block N" to the pages of one block that is N hundredths of
 * the way through it, "map" maps and reads a part of the program's own file, as setlocale() does
 * a table, "crash" aborts, and anything else writes to a few pages. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, BLOCK = 64 * 1024, BLOCKS_PER_MEBIBYTE = 16, SMALL_RUN_BLOCKS = 4 };

static char **blocks;
static size_t block_count;

/* Blocks of this size come from the heap proper, not from mappings of their own. */
static void fill_heap(size_t mebibytes) {
  block_count = mebibytes * BLOCKS_PER_MEBIBYTE;
  blocks = calloc(block_count, sizeof *blocks);
  for (size_t i = 0; i < block_count; i++) {
    if (!blocks || !(blocks[i] = malloc(BLOCK))) exit(1);
    memset(blocks[i], 1, BLOCK);
  }
}

static void write_block(size_t number) {
  for (size_t offset = 0; offset < BLOCK; offset += PAGE) blocks[number][offset]++;
}

static void write_every_page(void) {
  for (size_t i = 0; i < block_count; i++) write_block(i);
}

static void write_few_pages(void) {
  for (size_t i = 0; i < SMALL_RUN_BLOCKS; i++) blocks[i * block_count / SMALL_RUN_BLOCKS][0]++;
}

static void read_mapped_file(const char *path) {
  const volatile char *table = mmap(NULL, BLOCK, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
  if (table == MAP_FAILED) exit(1);
  for (size_t offset = 0; offset < BLOCK; offset += PAGE) (void)table[offset];
}

int main(int argc, char **argv) {
  if (argc != 3 || atoi(argv[1]) < 1) return 2;
  fill_heap(atoi(argv[1]));
#ifdef DEFERRED
  __AFL_INIT();
#endif
  char word[16] = "";
  size_t hundredths = 0;
  FILE *file = fopen(argv[2], "r");
  if (!file || fscanf(file, "%15s %zu", word, &hundredths) < 1) return 1;
  if (!strcmp(word, "crash")) abort();
  if (!strcmp(word, "map")) read_mapped_file(argv[0]);
  if (!strcmp(word, "dirty"))
    write_every_page();
  else if (!strcmp(word, "block"))
    write_block(hundredths % 100 * block_count / 100);
  else
    write_few_pages();
  return 0;
}
