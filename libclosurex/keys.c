/* See keys.h. Every run begins with all keys closed, since that is how the snapshot holds them. */
#include "libclosurex/keys.h"
#include "libclosurex/state.h"

extern void __asan_init(void) __attribute__((weak));

enum {
  KEYS = 14,   /* of 16: one is for all other memory, and the kernel may want one */
  SETTLED = 8, /* sealed runs in a row, after which handing out keys is likely to pay */
};

struct key {
  int number;
  struct cx_range ranges[2];
};

struct cx_keys {
  size_t count;
  unsigned streak;
  bool exhausted, marked;
  uint32_t all, open; /* their bits in the CPU's register of rights */
  struct key keys[KEYS];
};

bool cx_keys_prepare(struct cx_obstacle *obstacle) {
  return CX_CREATE(keys) || cx_out_of_memory(obstacle);
}

static uint32_t bit_of(const struct key *key) { return 1U << 2 * key->number; }

static struct cx_range *find(struct cx_range range, struct key **holder) {
  struct cx_keys *keys = cx_state()->keys;
  for (struct key *key = keys->keys; key < keys->keys + keys->count; key++)
    for (struct cx_range *held = key->ranges; held < key->ranges + CX_COUNT(key->ranges); held++)
      if (held->start == range.start) {
        *holder = key;
        return held;
      }
  return NULL;
}

/* ASan opens a size class's first chunks and its list of free ones in the same call. The list lies
 * seven eighths into the class's 64 GiB, or three quarters in later versions. */
static bool open_together(struct cx_range a, struct cx_range b) {
  uintptr_t distance = CX_MAX(a.start, b.start) - CX_MIN(a.start, b.start);
  return __asan_init && (distance == 56 * CX_GIB || distance == 48 * CX_GIB);
}

static struct key *choose(struct cx_keys *keys, struct cx_range range) {
  struct key *unused = NULL;
  for (struct key *key = keys->keys; key < keys->keys + keys->count; key++) {
    struct cx_range *held = key->ranges;
    if (!held[0].start && !held[1].start) unused = key;
    if (!held[0].start != !held[1].start && open_together(held[!held[0].start], range)) return key;
  }
  if (unused || keys->exhausted || keys->count == KEYS) return unused;
  long number = cx_sys(pkey_alloc, 0, 0);
  keys->exhausted = number < 0;
  if (keys->exhausted) return NULL;
  struct key *key = &keys->keys[keys->count++];
  *key = (struct key){.number = (int)number};
  keys->all |= bit_of(key);
  return key;
}

bool cx_keys_close(struct cx_range range) {
  struct cx_keys *keys = cx_state()->keys;
  struct key *key = NULL;
  if (find(range, &key)) return true;
  if (keys->streak < SETTLED || !(key = choose(keys, range)) ||
      cx_sys(pkey_mprotect, range.start, cx_size(range), CX_READ_WRITE, key->number) < 0)
    return false;
  key->ranges[key->ranges[0].start != 0] = range;
  return true;
}

/* Each key has a second bit, which forbids writing. It adds nothing to a closed key, and the kernel
 * clears it for a signal handler. */
static uint32_t both_bits(uint32_t keys) { return keys * 3; }

void cx_keys_mark(void) {
  struct cx_keys *keys = cx_state()->keys;
  if (keys->marked || !keys->count) return;
  cx_set_key_rights(cx_key_rights() | both_bits(keys->all));
  keys->marked = true;
}

bool cx_keys_open(struct cx_range range) {
  struct key *key = NULL;
  if (!find(range, &key)) return false;
  cx_state()->keys->open |= bit_of(key);
  cx_set_key_rights(cx_key_rights() & ~both_bits(bit_of(key)));
  return true;
}

void cx_keys_forget(struct cx_range range) {
  struct key *key = NULL;
  struct cx_range *held = find(range, &key);
  if (held) *held = (struct cx_range){0};
}

bool cx_keys_end_run(void) {
  struct cx_keys *keys = cx_state()->keys;
  keys->streak += keys->streak < SETTLED;
  if (!keys->count) return true;
  uint32_t rights = cx_key_rights(), both = both_bits(keys->all), closed = keys->all & ~keys->open;
  uint32_t expected = keys->marked ? both_bits(closed) : closed;
  cx_set_key_rights(rights & ~both);
  keys->open = 0;
  keys->marked = false;
  return (rights & both) == expected;
}

bool cx_keys_give_up(void) {
  struct cx_keys *keys = cx_state()->keys;
  for (struct key *key = keys->keys; key < keys->keys + keys->count; key++) {
    for (struct cx_range *held = key->ranges; held < key->ranges + CX_COUNT(key->ranges); held++)
      if (held->start && cx_sys(pkey_mprotect, held->start, cx_size(*held), PROT_NONE, 0) < 0)
        return false;
    if (cx_sys(pkey_free, key->number) < 0) return false;
  }
  keys->count = keys->streak = keys->all = 0;
  return true;
}
