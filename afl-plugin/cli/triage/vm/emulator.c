// The command line of QEMU, and of the sandbox around it. The machine has one core, no network and
// no disk. It is a bare q35, because QEMU's `microvm` type has no timer by which an emulated kernel
// can measure its clock on a busy host, and then hangs.
#include "afl-plugin/cli/triage/vm/emulator.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/run/recipe.h"
#include "afl-plugin/cli/triage/vm/guest.h"
#include "afl-plugin/cli/triage/vm/ramdisk.h"
#include "afl-plugin/cli/triage/vm/root.h"

#define QEMU "qemu-system-x86_64"
// Where QEMU's sandbox has what it offers to the guest.
#define OFFERED INSIDE "/host"
#define OFFERED_OWN INSIDE "/own"

enum { SYSTEM_MB = 2048 };

// Some hosts have a /dev/kvm without the processor's help, which boots only kernels made for it.
static bool has_kvm(void) {
  char *facts = read_file("/proc/cpuinfo", 16 << 20, NULL);
  bool helps = facts && (strstr(facts, " vmx ") || strstr(facts, " svm "));
  free(facts);
  return helps && access("/dev/kvm", R_OK | W_OK) == 0;
}

struct vm_host *find_vm_host(const struct vm_options *options) {
  static struct vm_host host;
  if (host.qemu) return &host;
  struct utsname system;
  if (uname(&system) == 0 && strcmp(system.machine, "x86_64") != 0)
    fail("--vm works only on x86-64, and this machine is %s. Leave it out to use the sandbox",
         system.machine);
  host.qemu = find_program(QEMU);
  if (!host.qemu) fail("--vm needs " QEMU " in PATH (apt install qemu-system-x86)");
  host.options = *options;
  host.kernel = find_kernel(options->kernel);
  host.kvm = has_kvm();
  if (!host.kvm)
    notice("without KVM the virtual machine is emulated, which makes runs many times slower.\n"
           "KVM needs a processor with virtualization switched on, and the right to use /dev/kvm.");
  return &host;
}

void show_in_vm(struct vm_plan *plan, const char *path) {
  char *real = path ? realpath(path, NULL) : NULL;
  if (real && is_within_any(real, (const char *[]){"/run", "/dev/shm", NULL}) &&
      !strings_contain(&plan->shown, real))
    strings_add(&plan->shown, copy_string(real));
  free(real);
}

// For whoever breaks out of the machine. It also keeps the host's processes from the guest's view.
static void add_sandbox(struct strings *command, const struct vm_host *host,
                        const struct vm_plan *plan) {
  static const char *const emptied[] = {OFFERED "/proc", OFFERED "/sys", OFFERED "/dev",
                                        OFFERED "/run"};
  strings_add_all(command, "bwrap", "--unshare-all", "--cap-drop", "ALL", "--die-with-parent",
                  "--chdir", "/", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev",
                  "--tmpfs", "/run", "--ro-bind", "/", OFFERED, NULL);
  for (size_t i = 0; i < COUNT_OF(emptied); i++)
    strings_add_all(command, "--tmpfs", emptied[i], NULL);
  for (size_t i = 0; i < plan->shown.count; i++) {
    strings_add_all(command, "--ro-bind", plan->shown.items[i], NULL);
    strings_add(command, format(OFFERED "%s", plan->shown.items[i]));
  }
  if (plan->own) strings_add_all(command, "--bind", plan->own, OFFERED_OWN, NULL);
  if (host->kvm) strings_add_all(command, "--dev-bind", "/dev/kvm", "/dev/kvm", NULL);
}

// In an option of QEMU's, a comma is written twice.
static char *with_commas_doubled(const char *text) {
  char *doubled = allocate(2 * strlen(text) + 1, 1);
  for (char *end = doubled; *text; text++)
    if ((*end++ = *text) == ',') *end++ = ',';
  return doubled;
}

static void add_share(struct strings *command, const char *tag, const char *folder, bool writable) {
  char *path = with_commas_doubled(folder);
  strings_add_all(command, "-virtfs", NULL);
  strings_add(command, format("local,mount_tag=%s,security_model=none,multidevs=remap,"
                              "readonly=%s,path=%s",
                              tag, writable ? "off" : "on", path));
  free(path);
}

static void add_option(struct strings *command, const char *option, char *value) {
  strings_add_all(command, option, NULL);
  strings_add(command, value);
}

struct strings emulator_command(const struct vm_host *host, const struct vm_plan *plan) {
  bool bare = host->options.bare;
  struct strings command = {0};
  if (!bare) add_sandbox(&command, host, plan);
  strings_add_all(&command, host->qemu, "-nodefaults", "-no-user-config", "-no-reboot", "-display",
                  "none", "-machine", "q35,sata=off,smbus=off,i8042=off,dump-guest-core=off",
                  "-accel", host->kvm ? "kvm" : "tcg", "-cpu", "max", "-sandbox",
                  "on,obsolete=deny,elevateprivileges=deny,spawn=deny", "-serial", "stdio",
                  "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=port,nr=1",
                  NULL);
  add_option(&command, "-chardev", format("socket,id=port,fd=%d", PORT_FD));
  add_option(&command, "-m", format("%d", host->options.memory_mb ?: SYSTEM_MB + plan->work_mb));
  add_option(&command, "-kernel", format("/proc/self/fd/%d", KERNEL_FD));
  add_option(&command, "-initrd", format("/proc/self/fd/%d", RAMDISK_FD));
  add_option(&command, "-append",
             format("console=ttyS0 loglevel=1 panic=-1 no_timer_check cryptomgr.notests "
                    "rdinit=" RAMDISK_LOADER " -- " RAMDISK_SELF " %s " GUEST_ARGUMENT,
                    plan->subcommand));
  add_share(&command, SHARE_CACHED, bare ? "/" : OFFERED, false);
  add_share(&command, SHARE_LIVE, bare ? "/" : OFFERED, false);
  if (plan->own) add_share(&command, SHARE_OWN, bare ? plan->own : OFFERED_OWN, true);
  return command;
}
