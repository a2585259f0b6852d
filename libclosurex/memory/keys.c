/* See keys.h. Every run begins with all keys closed, since that is how the snapshot holds them. */
#include "libclosurex/memory/keys.h"
#include "libclosurex/core/state.h"

extern void __asan_init(void) __attribute__((weak));

enum {
  KEYS = 14,   /* of 16: one is for all other memory, and the kernel may want one */
  SETTLED = 8, /* sealed runs in a row, after which handing out keys is likely to pay */
};

struct key {
  int number;
  struct cx_range ranges[2];
  bool is_open[2]; /* as far as the run knows */
};

struct cx_keys {
  size_t count;
  unsigned streak;
  bool exhausted;
  uint32_t all; /* their bits in the CPU's register of rights */
  struct key keys[KEYS];
};

struct cx_outcome cx_keys_prepare(void) {
  return cx_need_memory(CX_CREATE(keys));
}

static uint32_t bits_of(const struct key *key) { return 3U << 2 * key->number; }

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
  keys->all |= bits_of(key);
  return key;
}

bool cx_keys_close(struct cx_range range) {
  struct cx_keys *keys = cx_state()->keys;
  struct key *key = NULL;
  if (find(range, &key)) return true;
  if (keys->streak < SETTLED || !cx_uses(CX_KEYS) || !(key = choose(keys, range)) ||
      cx_sys(pkey_mprotect, range.start, cx_size(range), CX_READ_WRITE, key->number) < 0)
    return false;
  key->ranges[key->ranges[0].start != 0] = range;
  return true;
}

bool cx_keys_hold_any_of(struct cx_range range) {
  const struct cx_keys *keys = cx_state()->keys;
  for (const struct key *key = keys->keys; key < keys->keys + keys->count; key++)
    if (cx_overlap(key->ranges[0], range) || cx_overlap(key->ranges[1], range)) return true;
  return false;
}

bool cx_keys_open(struct cx_range range) {
  struct key *key = NULL;
  const struct cx_range *held = find(range, &key);
  if (!held) return false;
  key->is_open[held - key->ranges] = true;
  cx_set_key_rights(cx_key_rights() & ~bits_of(key));
  return true;
}

void cx_keys_forget(struct cx_range range) {
  struct key *key = NULL;
  struct cx_range *held = find(range, &key);
  if (held) *held = (struct cx_range){0};
}

void cx_keys_end_run(void) {
  struct cx_keys *keys = cx_state()->keys;
  keys->streak += keys->streak < SETTLED;
  if (keys->count) cx_set_key_rights(cx_key_rights() & ~keys->all);
  for (struct key *key = keys->keys; key < keys->keys + keys->count; key++)
    key->is_open[0] = key->is_open[1] = false;
}

bool cx_keys_give_up(void) {
  struct cx_keys *keys = cx_state()->keys;
  for (struct key *key = keys->keys; key < keys->keys + keys->count; key++) {
    for (size_t i = 0; i < CX_COUNT(key->ranges); i++)
      if (key->ranges[i].start &&
          cx_sys(pkey_mprotect, key->ranges[i].start, cx_size(key->ranges[i]),
                 key->is_open[i] ? CX_READ_WRITE : PROT_NONE, 0) < 0)
        return false;
    if (cx_sys(pkey_free, key->number) < 0) return false;
  }
  keys->count = keys->streak = keys->all = 0;
  return true;
}
