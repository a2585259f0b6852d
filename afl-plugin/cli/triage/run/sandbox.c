// The bubblewrap command line for one run. Later mounts cover earlier ones, so it goes from the
// root, through writable folders, outermost first, to single files.
#include "afl-plugin/cli/triage/run/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/paths.h"

// Without overlays, this many small files of a writable folder are copied, and its subfolders if
// they are small; the rest is read-only.
enum { MOST_COPIES = 256, MOST_COPIED_BYTES = 1 << 20, SMALL_FOLDER = 16, MOST_FOLDERS = 16 };

struct plan {
  const struct recipe *recipe;
  struct strings command;
  struct strings writable; // real paths of folders
  int copies, folders;
};

// `option` is --file for a new file, or --bind-data for one that may exist.
static void add_copy(struct plan *plan, const char *option, const char *source, const char *path) {
  int fd = open(source, O_RDONLY);
  if (fd < 0) fail("cannot read %s: %s", source, strerror(errno));
  strings_add_all(&plan->command, "--perms", access(source, X_OK) == 0 ? "0700" : "0600", NULL);
  strings_add_all(&plan->command, option, format("%d", fd), path, NULL);
}

static bool is_small_folder(const char *folder) {
  DIR *listing = opendir(folder);
  int entries = -2; // . and ..
  while (listing && entries <= SMALL_FOLDER && readdir(listing)) entries++;
  return listing && closedir(listing) == 0 && entries <= SMALL_FOLDER;
}

static void add_entries(struct plan *plan, const char *source, const char *path);

static void add_entry(struct plan *plan, const char *source, const char *path) {
  struct stat status;
  char link[PATH_MAX] = "";
  if (lstat(source, &status) != 0) return;
  if (readlink(source, link, sizeof link - 1) > 0)
    strings_add_all(&plan->command, "--symlink", link, path, NULL);
  else if (S_ISREG(status.st_mode) && status.st_size <= MOST_COPIED_BYTES &&
           access(source, R_OK) == 0 && plan->copies++ < MOST_COPIES)
    add_copy(plan, "--file", source, path);
  else if (S_ISDIR(status.st_mode) && access(source, W_OK) == 0 && is_small_folder(source) &&
           plan->folders++ < MOST_FOLDERS)
    strings_add_all(&plan->command, "--dir", path, NULL), add_entries(plan, source, path);
  else if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
    strings_add_all(&plan->command, "--ro-bind-try", source, path, NULL);
}

static void add_entries(struct plan *plan, const char *source, const char *path) {
  struct strings entries = {0};
  list_folder(source, &entries);
  for (size_t i = 0; i < entries.count; i++)
    add_entry(plan, entries.items[i], join_path(path, file_name(entries.items[i])));
}

// Inside the sandbox only our own user and group exist, and an overlay cannot change another's
// file.
static bool is_lent_to_us(const char *folder) {
  struct stat status;
  return stat(folder, &status) == 0 && !(status.st_mode & S_ISVTX) && access(folder, W_OK) == 0 &&
         (status.st_uid != geteuid() || status.st_gid != getegid());
}

static void add_writable_folder(struct plan *plan, const char *path) {
  const char *source = source_of(plan->recipe, path);
  if (plan->recipe->isolation == SANDBOX_OVERLAYS && !is_lent_to_us(source)) {
    strings_add_all(&plan->command, "--overlay-src", source, "--tmp-overlay", path, NULL);
  } else {
    strings_add_all(&plan->command, "--tmpfs", path, NULL);
    add_entries(plan, source, path);
  }
}

// These start empty. /run would offer the sockets of the host's services.
static bool is_emptied(const struct plan *plan, const char *path) {
  return is_within(path, "/run") || is_within(path, "/dev") ||
         (plan->recipe->isolation == SANDBOX_COPIES && is_within(path, "/tmp"));
}

static void want_writable(struct plan *plan, char *folder) {
  // A manifest must not be able to bring the host's /run back.
  bool from_host = strcmp(source_of(plan->recipe, folder), folder) == 0;
  if (plan->recipe->stage && from_host && is_within(folder, "/run")) return;
  if (!strings_contain(&plan->writable, folder)) strings_add(&plan->writable, folder);
}

// Something can be put at a path that the host lacks only if a folder above it is writable.
static void make_room(struct plan *plan, const char *path) {
  char *existing = existing_part(path);
  if (access(path, F_OK) != 0 && !is_emptied(plan, existing)) want_writable(plan, existing);
}

static void choose_writable_folders(struct plan *plan) {
  const struct recipe *recipe = plan->recipe;
  if (recipe->isolation == SANDBOX_OVERLAYS) want_writable(plan, resolve_path("/tmp"));
  if (is_folder(source_of(recipe, recipe->cwd))) want_writable(plan, resolve_path(recipe->cwd));
  char *beside_program = parent_of(recipe->program);
  if (is_emptied(plan, beside_program) && is_folder(beside_program))
    want_writable(plan, beside_program);
  make_room(plan, recipe->cwd);
  make_room(plan, recipe->input_path);
  for (size_t i = 0; i < recipe->staged.count; i++) make_room(plan, recipe->staged.items[i]);
  for (size_t i = 0; i < recipe->includes.count; i++)
    if (is_folder(source_of(recipe, recipe->includes.items[i])))
      want_writable(plan, resolve_path(recipe->includes.items[i]));
  strings_sort(&plan->writable);
}

static void add_folders(struct plan *plan) {
  if (strings_contain(&plan->writable, "/"))
    add_entries(plan, "/", "/");
  else
    strings_add_all(&plan->command, "--ro-bind", "/", "/", NULL);
  strings_add_all(&plan->command, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run", NULL);
  if (plan->recipe->isolation == SANDBOX_COPIES)
    strings_add_all(&plan->command, "--tmpfs", "/tmp", NULL);
  for (size_t i = 0; i < plan->writable.count; i++) {
    const char *path = plan->writable.items[i];
    if (strcmp(path, "/") != 0 && is_folder(source_of(plan->recipe, path)))
      add_writable_folder(plan, path);
  }
  strings_add_all(&plan->command, "--dir", resolve_path(plan->recipe->cwd), NULL);
}

static void add_files(struct plan *plan) {
  const struct recipe *recipe = plan->recipe;
  for (size_t i = 0; i < recipe->includes.count; i++) {
    const char *path = recipe->includes.items[i];
    const char *source = source_of(recipe, path);
    if (is_file(source)) add_copy(plan, "--bind-data", source, resolve_path(path));
  }
  for (size_t i = 0; i < recipe->staged.count; i++) {
    const char *path = recipe->staged.items[i];
    if (!strings_contain(&recipe->includes, path))
      strings_add_all(&plan->command, "--ro-bind", source_of(recipe, path), resolve_path(path),
                      NULL);
  }
  if (!strings_contain(&recipe->staged, recipe->program)) {
    const char *program = resolve_path(recipe->program);
    strings_add_all(&plan->command, "--ro-bind", program, program, NULL);
  }
  if (recipe->loader)
    strings_add_all(&plan->command, "--ro-bind", source_of(recipe, INSIDE "/lib"), INSIDE "/lib",
                    NULL);
}

struct strings command_for_self(const struct recipe *recipe, const char *input,
                                const struct strings *mounts) {
  struct plan plan = {.recipe = recipe};
  const char *self = resolve_path("/proc/self/exe");
  if (recipe->isolation == NO_SANDBOX) {
    strings_add_all(&plan.command, self, NULL);
    return plan.command;
  }
  strings_add_all(&plan.command, "bwrap", "--unshare-all", "--cap-drop", "ALL", "--hostname",
                  "closurex", NULL);
  strings_add_all(&plan.command, "--die-with-parent", "--new-session", "--as-pid-1", "--chdir", "/",
                  NULL);
  choose_writable_folders(&plan);
  add_folders(&plan);
  add_files(&plan);
  const char *how = is_within(recipe->input_path, INSIDE) ? "--file" : "--bind-data";
  if (input) add_copy(&plan, how, input, resolve_path(recipe->input_path));
  for (size_t i = 0; i < mounts->count; i++) strings_add_all(&plan.command, mounts->items[i], NULL);
  strings_add_all(&plan.command, "--ro-bind", self, INSIDE "/watcher", INSIDE "/watcher", NULL);
  return plan.command;
}

// Ubuntu sets this from 24.04 on.
static bool apparmor_refuses_namespaces(void) {
  char *value = read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 16, NULL);
  bool refuses = value && value[0] == '1';
  free(value);
  return refuses;
}

const char *explain_refusal(const char *reason) {
  if (starts_with(reason, "bwrap: ") && apparmor_refuses_namespaces())
    return "AppArmor keeps it from making namespaces. Give bwrap a profile that allows 'userns', "
           "or run\n"
           "'sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0'.";
  return "It needs bubblewrap (apt install bubblewrap) and the right to make namespaces, which\n"
         "many containers lack.";
}
