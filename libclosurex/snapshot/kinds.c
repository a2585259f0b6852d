/* The kinds of state, and what the origin sets up for them. */
#include "libclosurex/core/remote.h"
#include "libclosurex/descriptors/channels/channels.h"
#include "libclosurex/descriptors/table.h"
#include "libclosurex/emulate/drafts.h"
#include "libclosurex/intercept/intercept.h"
#include "libclosurex/snapshot/carry.h"
#include "libclosurex/snapshot/supervisor.h"

extern const struct cx_kind cx_tasks_kind, cx_attributes_kind, cx_descriptors_kind, cx_memory_kind,
    cx_cputime_kind, cx_signals_kind, cx_credentials_kind, cx_leftovers_kind, cx_rollback_kind,
    cx_threads_kind, cx_drafts_kind;

/* In the order in which they see a call, are saved and are restored. */
static const struct cx_kind *const kinds[] = {
    &cx_remote_kind,
    &cx_threads_kind, /* nothing can be restored while they run */
    &cx_tasks_kind,
    &cx_credentials_kind,
    &cx_attributes_kind, /* a run's limits may forbid the rest */
    &cx_descriptors_kind,
    &cx_rollback_kind, /* private mappings need their files whole */
    &cx_drafts_kind,
    &cx_leftovers_kind,
    &cx_memory_kind,
    &cx_cputime_kind, /* starts from the usage that restoring memory has read */
    &cx_signals_kind, /* the rest can raise them */
    NULL,
};

struct cx_outcome cx_create(uint32_t disabled) {
  CX_TRY(cx_state_create(disabled));
  cx_state()->kinds = kinds;
  cx_channels_create();
  return cx_fds_survey(CX_GIVEN);
}

static struct cx_outcome choose_kinds(void) {
  const struct cx_kind **chosen = cx_allocate(sizeof kinds, false), **next = chosen;
  CX_TRY(cx_need_memory(chosen));
  CX_EACH_KIND(kind) if (!kind->is_enabled || kind->is_enabled()) *next++ = kind;
  cx_state()->kinds = chosen;
  return CX_OK;
}

struct cx_outcome cx_origin_prepare(void) {
  CX_TRY(choose_kinds());
  cx_use_held_proc();
  struct cx_outcome outcome = cx_fds_survey(CX_OLD);
  int highest = 0;
  struct rlimit limit = {0};
  cx_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
  CX_EACH_FD(fd) if ((rlim_t)fd->number < limit.rlim_max || !limit.rlim_max) highest = fd->number;
  cx_place_hidden_fds(highest + 1,
                      cx_state()->fds->count + (cx_supervised_effects() ? CX_SUPERVISED_FDS : 0));
  CX_TRY(outcome);
  cx_hooks_install();
  return CX_OK;
}

void cx_origin_freeze(const void *const *own_maps, size_t count, bool keep_arrivals) {
  for (size_t i = 0; i < count && i < CX_COUNT(cx_state()->own_maps); i++)
    cx_state()->own_maps[i] = own_maps[i];
  cx_carry_note_origin();
  cx_drafts_create();
  cx_channels_save(keep_arrivals);
}
