/* See daemon.h. */
#include "afl-plugin/runtime/server/daemon.h"
#include "afl-plugin/common/connect.h"
#include "afl-plugin/runtime/server/limits.h"
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/plan.h"
#include "afl-plugin/runtime/server/prefix.h"
#include "afl-plugin/runtime/server/server.h"

_Static_assert((int)CONNECT_MOST_CONNECTIONS == (int)CX_MOST_LINKS, "one link for each");

enum { FIRST_ROOM = 1 << 16, FORKS_MICROS = 100000, WORTH_RETAKING_EVERY_SECOND = 100000 };

#define OUR_CURE "configure it to do without that, as its options for debugging often do"

/* Shared by all runs. */
struct record {
  bool has_warned, has_failed;
  bool is_cheap; /* the current snapshot was, to take */
  char failure[1000];
};

static struct {
  struct cx_daemon daemon;
  struct settings settings;
  struct closurex_framing framing;
  struct record *record;
  bool has_started, shows_exchange, marks_runs;
  int64_t wall_second, uptime_second; /* as start-up began */
  int outputs[2]; /* the standard ones that we were given, whatever the daemon does to its own */
  uint8_t *input;
  size_t room, size;
  bool has_read;
} * self;

void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak));
void __lsan_check(void) __asm__("_ZN6__lsan11DoLeakCheckEv")
    __attribute__((weak, visibility("hidden")));

static void *map(size_t size, int flags) {
  long memory = cx_sys(mmap, NULL, size, CX_READ_WRITE, flags | MAP_ANONYMOUS, -1, 0);
  if (cx_failed(memory)) closurex_give_up("no memory is left for CLOSUREX_CONNECT", 71);
  return (void *)memory;
}

/* ---- The input, and the exchange ---- */

/* The daemon has the null device in its place. */
static size_t read_standard_input(void) {
  bool rewinds = self->settings.fuzzer.is_attached;
  if (!rewinds && cx_sys(ioctl, 0, CX_TCGETS_2, &(char[64]){0}) == 0)
    log_message(&self->settings, "reading the messages from standard input, up to its end");
  for (size_t size = 0;;) {
    if (size == self->room) {
      uint8_t *larger = map(self->room = CX_MAX(2 * size, (size_t)FIRST_ROOM), MAP_PRIVATE);
      cx_copy(larger, self->input, size);
      if (size) cx_sys(munmap, self->input, size);
      self->input = larger;
    }
    long count = cx_syscall(rewinds ? SYS_pread64 : SYS_read, 0, (long)(self->input + size),
                            (long)(self->room - size), (long)size, 0, 0);
    if (count <= 0 && count != -EINTR) return size;
    size += CX_MAX(count, 0);
  }
}

void daemon_mark_run(void) {
  for (size_t i = 0; self && self->marks_runs && i < CX_COUNT(self->outputs); i++)
    cx_write_all(self->outputs[i], CONNECT_RUN_MARK, sizeof CONNECT_RUN_MARK - 1);
}

static void run_begins(bool is_in_place) {
  self->has_read = false;
  if (!is_in_place) daemon_mark_run();
}

static struct cx_input whole_input(void) {
  struct cx_input input = {0};
  if (server()) server()->tally->input_was_read = true;
  if (server() && input_is_copied()) {
    input_describe(&input);
    return input;
  }
  if (!self->has_read) self->size = read_standard_input();
  self->has_read = true;
  return (struct cx_input){.data = self->input, .size = self->size};
}

static bool next_message(struct cx_message *message) {
  struct cx_input input = whole_input();
  struct closurex_frame frame;
  if (!closurex_find_frame(&self->framing, input.data, input.size, message->end, &frame))
    return false;
  *message = (struct cx_message){input.data + frame.start, frame.end - frame.start, -1, frame.end,
                                 frame.complete};
  message->link = connect_choice(message->data, message->size);
  return true;
}

/* Every run shows the exchange of a prefix that it skips. */
static void print(const char *text, size_t size) {
  if (!server() || !cx_startup_is_tracing())
    cx_write_all(self->outputs[0], text, size);
  else if (!cx_startup_hold_output(self->outputs[0], text, size))
    cx_exit_now(1);
}

static void show(int link, bool is_sent, const uint8_t *data, size_t size) {
  if (!self->shows_exchange) return;
  char line[CX_LEAST_PAGE] = "";
  if (link) cx_format(line, "%d", link + 1);
  cx_append(line, sizeof line, is_sent ? "> " : "< ");
  size_t length = cx_length(line);
  for (size_t i = 0; i < size; i++) {
    length += connect_escape(data[i], line + length);
    if (length < sizeof line - 8) continue;
    print(line, length);
    length = 0;
  }
  line[length++] = '\n';
  print(line, length);
}

/* ---- The plan ---- */

/* A daemon that has never started ends the campaign, which could only fuzz nothing. */
static void complain(const char *text, bool is_fatal) {
  struct record *record = self->record;
  bool *has_told = is_fatal ? &record->has_failed : &record->has_warned;
  if (*has_told) return;
  *has_told = true;
  if (is_fatal && server() && !server()->tally->input_was_read) {
    cx_format(record->failure, "%s", text);
    plan_give_up((struct cx_outcome){CX_FAIL, .what = record->failure});
  } else {
    log_message(&self->settings, "%s", text);
  }
}

void daemon_refuse_snapshot(const char *why) {
  cx_format(plan()->why_limited, "by the time it waits for a client, the daemon %s", why);
  plan_give_up(cx_must_fork(plan()->why_limited, 0, OUR_CURE));
  plan()->child = CHILD_ORDINARY;
  cx_sys(kill, server()->origin, SIGCHLD);
}

static void abandon(bool serves_again) {
  plan()->child = serves_again ? CHILD_RETREATED : CHILD_RUNNER;
  if (serves_again) plan()->account.forks_until = cx_micros() + FORKS_MICROS;
}

static int64_t second_of(clockid_t clock) { return cx_clock(clock) / 1000000; }

/* Daemons keep the current second, and do their chores when it changes. */
bool daemon_is_stale(void) {
  if (!self || self->settings.is_seeded) return false;
  if (plan()->runs_before == server()->tally->in_place + server()->tally->replaced) {
    self->record->is_cheap = cx_micros() - plan()->child_start < WORTH_RETAKING_EVERY_SECOND;
    return false;
  }
  return self->record->is_cheap && (second_of(CLOCK_REALTIME) != self->wall_second ||
                                    second_of(CLOCK_MONOTONIC) != self->uptime_second);
}

/* ---- Triage ---- */

static bool wants_a_task(void) {
  return cx_take_signal(CX_SIGNAL_BIT(CONNECT_ASK_FOR_TASK), 0) > 0;
}

static void hand_over(pid_t task, siginfo_t *signal) {
  siginfo_t info =
      signal ? *signal : (siginfo_t){.si_signo = CONNECT_ASK_FOR_TASK, .si_code = SI_QUEUE};
  info.si_errno = task;
  cx_set_action(info.si_signo, &(struct cx_action){0});
  cx_set_mask(~CX_SIGNAL_BIT(info.si_signo));
  cx_sys(rt_sigqueueinfo, cx_sys(getpid), info.si_signo, &info);
  for (;;) cx_sys(pause);
}

static const struct cx_inspector *find_inspector(const struct settings *settings) {
  static const struct cx_inspector inspectors[] = {{false, wants_a_task, hand_over},
                                                   {true, wants_a_task, hand_over}};
  const char *level = settings_find(settings, CONNECT_INSPECTION);
  return level && (*level == '1' || *level == '2') ? &inspectors[*level - '1'] : NULL;
}

/* ---- Starting ---- */

bool daemon_is_wanted(void) { return self; }

const void *daemon_map(void) { return self ? self->record : NULL; }

static _Noreturn void refuse(const struct settings *settings, const char *why) {
  log_message(settings, "CLOSUREX_CONNECT %s", why);
  cx_exit_now(EXIT_BAD_SETTING);
}

static void check_input(const struct settings *settings) {
  struct stat input = {0};
  if (settings->fuzzer.is_attached && (cx_sys(fstat, 0, &input) < 0 || !S_ISREG(input.st_mode)))
    refuse(settings, "takes its input from standard input. Leave out @@ and -f.");
}

void daemon_prepare(const struct settings *settings) {
  const char *name = settings_find(settings, "CLOSUREX_CONNECT");
  struct connect_address address;
  if (!name || !*name) return;
  if (!connect_parse(&address, name)) refuse(settings, "must be " CONNECT_HELP);
  /* LeakSanitizer has to trace the process itself. */
  if (__lsan_check) cx_detour((uintptr_t)__lsan_check, (uintptr_t)daemon_is_wanted, NULL);
  if (__sanitizer_set_death_callback) __sanitizer_set_death_callback(cx_daemon_is_dying);
  if (cx_daemon_has_client()) return;
  if (settings->fuzzer.is_deferred || settings->fuzzer.is_persistent)
    refuse(settings, "is for a daemon with no harness, but this program has __AFL_INIT, __AFL_LOOP "
                     "or closurex_snapshot. Build it without, or unset the variable.");
  /* afl-showmap first starts a server with no input, only to ask the size of its map. */
  if (settings->fuzzer.out_folder[0]) check_input(settings);
  cx_daemon_prepare();
  self = map(sizeof *self, MAP_PRIVATE);
  self->record = map(sizeof *self->record, MAP_SHARED);
  self->settings = *settings;
  self->marks_runs = settings_find(settings, CONNECT_MARK_RUNS);
  closurex_parse_framing(&self->framing, settings_find(settings, "CLOSUREX_MESSAGES"));
  self->daemon = (struct cx_daemon){.name = name,
                                    .transport = address.kind == CONNECT_TCP   ? CX_TCP
                                                 : address.kind == CONNECT_UDP ? CX_UDP
                                                                               : CX_UNIX,
                                    .port = address.port,
                                    .path = address.path,
                                    .outbound = settings->outbound,
                                    .inspector = find_inspector(settings),
                                    .run_begins = run_begins,
                                    .next_message = next_message,
                                    .show = show,
                                    .stops_at_boundary = prefix_stops_at,
                                    .crash_status = fuzzer_crash_status(&settings->fuzzer),
                                    .complain = complain,
                                    .refuse_snapshot = daemon_refuse_snapshot,
                                    .abandon = abandon};
}

/* Under a fuzzer, `closurex verify` can compare the replies if they hold no time of day. */
static bool is_exchange_wanted(void) {
  struct stat output = {0};
  return !self->settings.fuzzer.is_attached ||
         (self->settings.is_seeded && cx_sys(fstat, 1, &output) == 0 && !S_ISCHR(output.st_mode));
}

void daemon_start(void (*take_snapshot)(void)) {
  if (!self || self->has_started) return;
  self->has_started = true;
  check_input(&self->settings);
  self->shows_exchange = is_exchange_wanted();
  self->wall_second = second_of(CLOCK_REALTIME_COARSE);
  self->uptime_second = second_of(CLOCK_MONOTONIC_COARSE);
  self->daemon.take_snapshot = take_snapshot;
  self->daemon.watch = limits_need_watching() ? limits_watch : NULL;
  self->daemon.may_be_sealed = take_snapshot && input_is_copied_to_stdin();
  for (int i = 0; i < 2; i++)
    self->outputs[i] = take_snapshot && (self->shows_exchange || self->marks_runs)
                           ? (int)cx_hide_fd(cx_sys(dup, i + 1))
                           : i + 1;
  self->daemon.is_timed = self->settings.fuzzer.is_attached && !take_snapshot;
  cx_daemon_start(&self->daemon);
}

void daemon_start_alone(void) {
  if (self && !self->settings.fuzzer.is_attached) daemon_start(NULL);
}
