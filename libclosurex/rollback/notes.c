/* See notes.h. A file is saved once in a run, and one that the run has made is not saved at all. */
#include <linux/capability.h>

#include "libclosurex/rollback/notes.h"

#define NEEDS_LINK                                                                                 \
  "it has other names, descriptors or another owner, and no hard link to it can be made in the "   \
  "journal; set CLOSUREX_JOURNAL to a folder on its file system"

enum epoch {
  OF_RUN,
  OF_NAMES, /* ends whenever an old file may have got a new name */
  OF_CLAIMS,
};
enum fact { IS_NEW, HAS_CONTENTS, HAS_STATUS, HAS_TIMES, HAS_XATTRS, WAS_LINKED, IS_CLAIMED };
enum { INSTANCE_BITS = 12, MOST_CLAIMS = 32 };

static struct cx_rollback_shared *shared(void) { return cx_rollback()->shared; }
static struct cx_journal *journal(void) { return &cx_rollback()->journal; }

static long obstacle(const char *words, long error) {
  shared()->obstacle = words;
  return error;
}

/* ---- Facts ---- */

static uint64_t mix(uint64_t key, uint64_t more) {
  key = (key ^ more) * 0x9e3779b97f4a7c15;
  return key ^ key >> 29;
}

static uint64_t path_key(const char *path) {
  uint64_t key = 1;
  while (*path) key = mix(key, (unsigned char)*path++);
  return key;
}

uint64_t cx_inode_key(const struct stat *file) { return mix(mix(2, file->st_dev), file->st_ino); }

/* In an overlay, such as a container's, a change by one name parts a file from its other names. */
static uint64_t file_key(const struct cx_target *target) {
  uint64_t key = cx_inode_key(&target->file);
  return target->file.st_nlink > 1 ? mix(key, path_key(target->path)) : key;
}

static uint64_t stamp(enum fact fact, uint64_t key) {
  enum epoch epoch = fact == IS_NEW ? OF_NAMES : fact == IS_CLAIMED ? OF_CLAIMS : OF_RUN;
  return mix(mix(key, fact), shared()->epochs[epoch]);
}

static bool knows(enum fact fact, uint64_t key) {
  key = stamp(fact, key);
  return shared()->facts[key % CX_REMEMBERED] == key;
}

static void learn(enum fact fact, uint64_t key) {
  key = stamp(fact, key);
  shared()->facts[key % CX_REMEMBERED] = key;
}

static bool is_among(const struct stat *file, const uint64_t *keys, unsigned count) {
  uint64_t key = cx_inode_key(file);
  while (count--)
    if (keys[count] == key) return true;
  return false;
}

/* A folder always gets its entries, since those of the files in it rely on them. */
static bool is_new(const struct cx_target *target) {
  return !S_ISDIR(target->file.st_mode) && knows(IS_NEW, path_key(target->path));
}

static bool is_kernels(const char *path) {
  return cx_is_below(path, "/proc") || cx_is_below(path, "/sys") || cx_is_below(path, "/dev/pts");
}

/* ---- Claims ---- */

/* Each key has a stretch of the claims file, and each instance a byte of that stretch. Returns 1 if
 * the claim is new. */
static long claim(uint64_t key) {
  const off_t width = 1 << INSTANCE_BITS, start = (off_t)(key >> 2) & -width,
              own = start + 1 + (off_t)(cx_rollback()->settings.instance % (width - 2));
  struct flock locks[] = {
      {.l_type = F_RDLCK, .l_start = own, .l_len = 1},
      {.l_type = F_WRLCK, .l_start = start, .l_len = own - start},
      {.l_type = F_WRLCK, .l_start = own + 1, .l_len = start + width - own - 1}};
  if (knows(IS_CLAIMED, key)) return 0;
  for (size_t i = 0; i < CX_COUNT(locks); i++) {
    long result = cx_sys(fcntl, cx_rollback()->claims, i ? F_OFD_GETLK : F_OFD_SETLK, &locks[i]);
    if (result < 0 || (i && locks[i].l_type != F_UNLCK)) return result < 0 ? result : -EDEADLK;
  }
  learn(IS_CLAIMED, key);
  shared()->claims++;
  return 1;
}

/* What was seen before a new claim may have been another instance's doing. */
static long claim_name(struct cx_target *target) {
  if (cx_is_below(target->path, cx_rollback()->root) ||
      cx_is_below(cx_rollback()->root, target->path))
    return obstacle("the journal is there", -EPERM);
  long result = claim(path_key(target->path));
  if (result <= 0) return result;
  target->file = (struct stat){0};
  result = cx_sys(newfstatat, AT_FDCWD, target->path, &target->file, AT_SYMLINK_NOFOLLOW);
  return result == -ENOENT ? 0 : result;
}

/* The kernel searches locks one by one, and temporary names never come again. */
static void prune_claims(void) {
  struct cx_entry entry;
  if (shared()->claims < MOST_CLAIMS) return;
  cx_sys(fcntl, cx_rollback()->claims, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
  shared()->epochs[OF_CLAIMS]++;
  for (uint64_t end = journal()->ledger->top;
       end > CX_LEDGER_SIZE && cx_journal_read(journal(), end, &entry) == 0; end = entry.head.start)
    if (entry.path[0] && !S_ISDIR(entry.head.file.st_mode)) claim(path_key(entry.path));
  shared()->claims = 0;
}

void cx_notes_forget(void) {
  shared()->epochs[OF_RUN]++;
  shared()->epochs[OF_NAMES]++;
  shared()->last_caller = 0;
  prune_claims();
}

/* ---- Entries ---- */

/* Undoing the entry may put a held file's time back. */
static void prepare(struct cx_entry *entry, enum cx_entry_type type,
                    const struct cx_target *target) {
  shared()->must_compare |= S_ISREG(target->file.st_mode) &&
                            is_among(&target->file, shared()->pins, shared()->pin_counts[1]);
  entry->head = (struct cx_entry_head){.type = type, .fd = -1, .file = target->file};
  cx_copy(entry->path, target->path, cx_length(target->path) + 1);
  entry->other[0] = '\0';
}

static long add(enum cx_entry_type type, const struct cx_target *target, const char *other) {
  struct cx_entry entry;
  prepare(&entry, type, target);
  if (other) cx_format(entry.other, "%s", other);
  return cx_journal_add(journal(), &entry, -1);
}

static long add_with_contents(struct cx_entry *entry, const char *path) {
  long fd = cx_open(path, O_RDONLY | O_NONBLOCK);
  if (fd < 0) return fd;
  long result = cx_sys(fstat, fd, &entry->head.file);
  entry->head.size = entry->head.file.st_size;
  if (result == 0) result = cx_journal_add(journal(), entry, fd);
  cx_sys(close, fd);
  return result;
}

static long add_xattrs(const struct cx_target *target, bool even_if_none) {
  char names[CX_LEAST_PAGE], value[CX_LARGEST_XATTR];
  struct cx_entry entry;
  long length = cx_sys(llistxattr, target->path, names, sizeof names), result = 0;
  if (length == -EOPNOTSUPP || (!length && !even_if_none)) return 0;
  if (length < 0) return length;
  prepare(&entry, CX_HAD_XATTRS, target);
  for (const char *name = names; name < names + length && !result; name += cx_length(name) + 1) {
    long size = cx_sys(lgetxattr, target->path, name, value, sizeof value);
    const struct {
      const void *data;
      size_t size;
    } parts[] = {{name, cx_length(name) + 1}, {&(uint32_t){size}, sizeof(uint32_t)}, {value, size}};
    result = size < 0 ? size : cx_journal_has_room(journal(), entry.head.size + size);
    for (size_t i = 0; i < CX_COUNT(parts) && !result; entry.head.size += parts[i++].size)
      result = cx_write_at(journal()->log, parts[i].data, parts[i].size,
                           journal()->ledger->top + entry.head.size);
  }
  return result < 0 ? result : cx_journal_add(journal(), &entry, -1);
}

/* A sticky folder is everyone's, and its time is not ours to turn back. */
static long save_parent(const struct cx_target *target) {
  struct cx_target parent;
  cx_parent_of(target->path, parent.path);
  long result = cx_sys(newfstatat, AT_FDCWD, parent.path, &parent.file, 0);
  if (result < 0 || parent.file.st_mode & S_ISVTX || knows(HAS_TIMES, cx_inode_key(&parent.file)))
    return result;
  if ((result = add(CX_HAD_TIMES, &parent, NULL)) == 0)
    learn(HAS_TIMES, cx_inode_key(&parent.file));
  return result;
}

static bool may_own(uid_t user) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct rights[_LINUX_CAPABILITY_U32S_3] = {0};
  return user == cx_sys(geteuid) ||
         (cx_sys(capget, &header, rights) == 0 && rights[0].effective & 1U << CAP_CHOWN);
}

/* What is put back from a copy is a new inode, which other names and descriptors would not see. */
static long save_copy(const struct cx_target *target) {
  struct cx_entry entry;
  const struct stat *file = &target->file;
  bool has_one_old_name =
      knows(WAS_LINKED, cx_inode_key(file)) && !journal()->ledger->first_exchange;
  if (is_among(file, shared()->pins, shared()->pin_counts[0]) || !may_own(file->st_uid) ||
      (!S_ISDIR(file->st_mode) && file->st_nlink > 1 && !has_one_old_name))
    return obstacle(S_ISDIR(file->st_mode)
                        ? "runs start in that folder or with it open, or it has another owner"
                        : NEEDS_LINK,
                    -EBUSY);
  shared()->outdates_snapshot |= is_among(file, shared()->pins, shared()->pin_counts[1]);
  long result = add_xattrs(target, false);
  if (result < 0) return result;
  prepare(&entry, CX_WAS_COPIED, target);
  if (S_ISREG(file->st_mode)) return add_with_contents(&entry, target->path);
  if (S_ISLNK(file->st_mode)) cx_read_link(target->path, entry.other, sizeof entry.other);
  return cx_journal_add(journal(), &entry, -1);
}

/* The entry comes first, so that a kill leaves no link that nobody knows of. */
static long save_name(const struct cx_target *target) {
  char link[sizeof journal()->folder + 32];
  uint64_t top = journal()->ledger->top;
  if (S_ISDIR(target->file.st_mode)) return save_copy(target);
  cx_format(link, "%s/%lu-%lu", journal()->folder, top, target->file.st_ino);
  long result = add(CX_WAS_LINKED, target, link);
  if (result < 0 || cx_sys(linkat, AT_FDCWD, target->path, AT_FDCWD, link, 0) == 0) return result;
  journal()->ledger->top = top;
  journal()->ledger->count--;
  return save_copy(target);
}

/* A descriptor can still reach a file by a name that the run has removed. Returns 0 if nothing will
 * bring that file back, and 1 if it now has a path. */
static long find_name(struct cx_target *target) {
  struct cx_entry entry;
  long result = 0;
  if (target->path[0]) return !is_kernels(target->path);
  if (target->is_out_of_reach) return S_ISCHR(target->file.st_mode) ? 0 : CX_NO_PATH;
  for (uint64_t end = journal()->ledger->top; target->file.st_nlink && end > CX_LEDGER_SIZE &&
                                              cx_journal_read(journal(), end, &entry) == 0;
       end = entry.head.start) {
    if (!cx_same_file(&entry.head.file, &target->file)) continue;
    if (entry.head.type == CX_WAS_COPIED) result = obstacle(NEEDS_LINK, -EBUSY);
    if (entry.head.type != CX_WAS_LINKED) continue;
    cx_format(target->path, "%s", entry.other);
    return 1;
  }
  return result;
}

/* The kernel takes a program's capabilities away when it is written or gets another owner. */
static long save_capabilities(const struct cx_target *target) {
  return S_ISREG(target->file.st_mode) && target->file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH) &&
                 cx_sys(lgetxattr, target->path, "security.capability", NULL, 0) > 0
             ? add_xattrs(target, false)
             : 0;
}

/* Returns 1 if the file needs saving. */
static long claim_file(struct cx_target *target, enum fact fact) {
  bool has_name = target->path[0];
  if (!target->file.st_mode || is_among(&target->file, shared()->given, shared()->given_count) ||
      knows(fact, file_key(target)))
    return 0;
  long result = find_name(target);
  if (result <= 0 || is_new(target)) return CX_MIN(result, 0);
  result = has_name ? claim_name(target) : 0;
  if (result == 0 && target->file.st_nlink > 1 && S_ISREG(target->file.st_mode))
    result = claim(cx_inode_key(&target->file));
  if (result >= 0) result = save_capabilities(target);
  return result < 0 ? result : target->file.st_mode != 0;
}

/* ---- Changes ---- */

static bool is_a_name(const struct cx_target *target) {
  return target->path[0] && !is_kernels(target->path);
}

static long note_absence(struct cx_target *target, bool will_be_new) {
  if (target->file.st_mode || !is_a_name(target) || knows(IS_NEW, path_key(target->path))) return 0;
  long result = claim_name(target);
  if (result < 0 || target->file.st_mode) return result;
  if ((result = save_parent(target)) == 0) result = add(CX_WAS_ABSENT, target, NULL);
  if (result == 0 && will_be_new) learn(IS_NEW, path_key(target->path));
  return result;
}

long cx_note_creation(struct cx_target *target) { return note_absence(target, true); }

/* Saved under its one old name, a file can come back as a copy whatever is done by the others. */
long cx_note_link(struct cx_target *from, struct cx_target *to) {
  if (!from->file.st_mode || to->file.st_mode) return 0;
  if (is_new(from) || !from->file.st_nlink) return note_absence(to, true);
  if (from->path[0] && from->file.st_nlink == 1 && cx_note_xattrs(from) == 0 &&
      cx_note_writing(from) == 0)
    learn(WAS_LINKED, cx_inode_key(&from->file));
  shared()->obstacle = NULL;
  shared()->epochs[OF_NAMES]++;
  return note_absence(to, false);
}

long cx_note_removal(struct cx_target *target) {
  if (!target->file.st_mode || !is_a_name(target) || is_new(target)) return 0;
  long result = claim_name(target);
  if (result < 0 || !target->file.st_mode) return result;
  result = save_parent(target);
  return result < 0 ? result : save_name(target);
}

long cx_note_renaming(struct cx_target *from, struct cx_target *to, bool is_exchange) {
  if (!from->file.st_mode || !is_a_name(from) || !is_a_name(to) ||
      cx_same_file(&from->file, &to->file))
    return 0;
  if (is_new(from) && !is_exchange)
    return to->file.st_mode ? cx_note_removal(to) : cx_note_creation(to);
  long result = claim_name(from);
  if (result == 0) result = claim_name(to);
  if (result == 0) result = save_parent(from);
  if (result == 0) result = save_parent(to);
  if (result == 0 && !is_exchange) result = cx_note_removal(to);
  shared()->epochs[OF_NAMES]++;
  struct cx_ledger *ledger = journal()->ledger;
  if (is_exchange && !ledger->first_exchange) ledger->first_exchange = ledger->top;
  return result < 0 ? result : add(is_exchange ? CX_EXCHANGED : CX_RENAMED, from, to->path);
}

long cx_note_writing(struct cx_target *target) {
  struct cx_entry entry;
  long result = S_ISREG(target->file.st_mode) ? claim_file(target, HAS_CONTENTS) : 0;
  if (result <= 0 || !S_ISREG(target->file.st_mode)) return CX_MIN(result, 0);
  prepare(&entry, CX_HAD_CONTENTS, target);
  if ((result = add_with_contents(&entry, target->path)) == 0)
    learn(HAS_CONTENTS, file_key(target));
  return result;
}

/* Each state of a folder is kept: undoing what was done in it needs the rights that it had then. */
static long note_marking(struct cx_target *target, enum fact fact) {
  long result = claim_file(target, fact);
  if (result <= 0) return result;
  result = fact == HAS_XATTRS ? add_xattrs(target, true) : add(CX_HAD_STATUS, target, NULL);
  if (result == 0 && !S_ISDIR(target->file.st_mode)) learn(fact, file_key(target));
  return result;
}

long cx_note_status(struct cx_target *target) { return note_marking(target, HAS_STATUS); }
long cx_note_xattrs(struct cx_target *target) { return note_marking(target, HAS_XATTRS); }

long cx_note_holding(struct cx_target *target, int fd) {
  struct cx_entry entry;
  char link[32];
  if (!S_ISREG(target->file.st_mode) || is_kernels(target->path) ||
      is_among(&target->file, shared()->given, shared()->given_count))
    return 0;
  long result = target->path[0] ? claim_name(target) : target->is_out_of_reach ? CX_NO_PATH : 0;
  prepare(&entry, CX_HELD, target);
  entry.head.fd = fd;
  entry.head.offset = cx_sys(lseek, fd, 0, SEEK_CUR);
  cx_format(link, "/proc/self/fd/%d", fd);
  return result < 0 ? result : add_with_contents(&entry, fd < 0 ? target->path : link);
}
