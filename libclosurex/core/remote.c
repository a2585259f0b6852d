/* The keeper's ways into a runner's memory. */
#include <sys/uio.h>

#include "libclosurex/core/remote.h"

struct cx_remote {
  long memory; /* /proc/PID/mem, or negative */
};

struct cx_proc_path cx_runner_file(const char *name) {
  struct cx_proc_path path;
  cx_format(path.text, "/proc/%d/%s", cx_runner(), name);
  return path;
}

static long open_memory(void) {
  struct cx_remote *remote = cx_state()->remote;
  if (remote->memory < 0 && cx_state()->shared->usage.used)
    remote->memory = cx_open(cx_runner_file("mem").text, O_RDWR);
  return remote->memory;
}

static long transfer(bool writing, const void *local, uintptr_t address, size_t size) {
  struct iovec here = {(void *)local, size}, there = {(void *)address, size};
  long count = writing ? cx_sys(process_vm_writev, cx_runner(), &here, 1, &there, 1)
                       : cx_sys(process_vm_readv, cx_runner(), &here, 1, &there, 1);
  if (count < 0 && count != -EFAULT) {
    long memory = open_memory();
    if (memory < 0) return count;
    count = writing ? cx_sys(pwrite64, memory, local, size, address)
                    : cx_sys(pread64, memory, local, size, address);
  }
  return count == (long)size ? 0 : -EFAULT;
}

long cx_peek(void *to, uintptr_t address, size_t size) {
  return transfer(false, to, address, size);
}

long cx_poke(uintptr_t address, const void *from, size_t size) {
  cx_extend(&cx_notes()->poked,
            (struct cx_range){cx_page_down(address), cx_page_up(address + size)});
  return transfer(true, from, address, size);
}

bool cx_peek_path(const struct cx_call *call, char *path, size_t size) {
  int folder = AT_FDCWD;
  uintptr_t address = cx_call_path(call, &folder);
  size_t first = CX_MIN(size - 1, CX_PAGE - address % CX_PAGE);
  cx_zero(path, size);
  if (!address || (call->reported && call->caller == CX_DESCENDANT)) return false;
  if (!call->reported) {
    /* While a policy serves the call, a fault only has it refused. */
    if (!cx_state()->dispatch.way_back && !cx_is_readable(address)) return false;
    cx_append(path, size, "%s", (const char *)address);
  } else if (cx_peek(path, address, first) < 0 ||
             (cx_length(path) == first &&
              cx_peek(path + first, address + first, size - 1 - first) < 0)) {
    return false;
  }
  return cx_length(path) < size - 1 && (*path == '/' || folder == AT_FDCWD);
}

long cx_call_read(const struct cx_call *call, void *to, uintptr_t address, size_t size) {
  struct iovec here = {to, size}, there = {(void *)address, size};
  pid_t caller = call->reported ? call->reported : (pid_t)cx_sys(getpid);
  long count = cx_sys(process_vm_readv, caller, &here, 1, &there, 1);
  if (count >= 0 || count == -EFAULT || count == -ESRCH) return count == (long)size ? 0 : -EFAULT;
  if (call->reported && call->caller != CX_DESCENDANT) return cx_peek(to, address, size);
  struct cx_proc_path path;
  cx_format(path.text, "/proc/%d/mem", caller);
  long memory = cx_open(path.text, O_RDONLY);
  if (memory < 0) return memory;
  count = cx_sys(pread64, memory, to, size, address);
  cx_sys(close, memory);
  return count == (long)size ? 0 : -EFAULT;
}

long cx_call_read_text(const struct cx_call *call, char *text, uintptr_t address, size_t size) {
  enum { STEP = 256 }; /* aligned, so that none reaches into a page that the text does not */
  if (!call->reported) {
    text[0] = '\0';
    if (!cx_is_readable(address)) return -EFAULT;
    cx_append(text, size, "%s", (const char *)address);
    return cx_length(text) < size - 1 ? 0 : -ENAMETOOLONG;
  }
  for (size_t done = 0; done < size;) {
    size_t end = CX_MIN(size, done + STEP - (address + done) % STEP);
    long result = cx_call_read(call, text + done, address + done, end - done);
    if (result < 0) return result;
    while (done < end)
      if (!text[done++]) return 0;
  }
  return -ENAMETOOLONG;
}

/* After such a call we may no longer be allowed to open it. */
static struct cx_verdict open_in_time(const struct cx_call *call) {
  (void)call;
  open_memory();
  return CX_PASSED;
}

static struct cx_outcome save(void) {
  if (CX_CREATE(remote)) cx_state()->remote->memory = -1;
  return cx_need_memory(cx_state()->remote);
}

static void recover(void) {
  if (cx_state()->remote->memory >= 0) cx_sys(close, cx_state()->remote->memory);
  cx_state()->remote->memory = -1;
}

const struct cx_kind cx_remote_kind = {CX_SETS_OPTION | CX_SETS_CREDENTIALS | CX_LASTING,
                                       .on_call = open_in_time, .save = save, .recover = recover};
